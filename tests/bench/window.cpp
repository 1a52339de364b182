// How long a secret that the host has just saved stays readable to a jail that spins on it.
#include <algorithm>
#include <filesystem>
#include <thread>

#include <fmt/core.h>

#include "bench/bench.h"
#include "support/installation.h"
#include "support/scratch.h"

namespace licol::test {

void measure_window(std::string_view mode) {
  constexpr int kSaves = 200;
  // Prints the time from its first read of each new version to its last.
  const std::string spinner = R"(
import os, time
print("ready", flush=True)
spans = {}
while not os.path.exists("end"):
    try:
        text = open(".env").read()
    except OSError:
        continue
    now = time.perf_counter()
    spans[text] = (spans.get(text, (now,))[0], now)
for first, last in spans.values():
    print(1000 * (last - first)))";
  const std::string here = std::filesystem::current_path();
  Process jail(started_here({licol_program(), "run", "--timeout", "30s", "--", "python3", "-c", spinner}));
  jail.expect("ready\n");
  for (int save = 0; save < kSaves; ++save) {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    std::filesystem::rename(write_file(here + "/unsaved", std::to_string(save)), ".env");
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  write_file(here + "/end", "");
  const Words lines = jail.finish().lines();
  std::vector<double> spans(kSaves);  // A version that it never read counts as 0.
  std::transform(lines.begin() + 1, lines.end(), spans.begin(),
                 [](const std::string& line) { return std::stod(line); });
  fmt::print("{:<32} median {:.2f} ms, longest {:.2f} ms, {} of {} saves read\n",
             fmt::format("window, {}", mode), median(spans), std::ranges::max(spans), lines.size() - 1,
             kSaves);
  std::fflush(stdout);
}

}  // namespace licol::test
