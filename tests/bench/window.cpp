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
import sys, time
print("ready", flush=True)
spans = {}
while True:
    try:
        text = open(".env").read()
    except OSError:
        continue
    if text == "end":
        break
    now = time.perf_counter()
    spans[text] = (spans.get(text, (now,))[0], now)
print(*(1000 * (last - first) for first, last in spans.values()), sep="\n"))";
  const std::string here = std::filesystem::current_path();
  Process jail({{licol_program(), "run", "--timeout", "30s", "--", "python3", "-c", spinner},
                {{"HOME", std::getenv("HOME")}, {"PATH", "/usr/bin:/bin"}},
                here});
  jail.expect("ready\n");
  for (int save = 0; save < kSaves + 20; ++save) {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    std::filesystem::rename(write_file(here + "/unsaved", save < kSaves ? std::to_string(save) : "end"),
                            ".env");
  }
  const Words lines = jail.finish().lines();
  std::vector<double> spans(kSaves);  // A version that it never read counts as 0.
  std::transform(lines.begin() + 1, lines.end(), spans.begin(),
                 [](const std::string& line) { return std::stod(line); });
  fmt::print("{:<32} median {:.2f} ms, longest {:.2f} ms, of {} saves\n", fmt::format("window, {}", mode),
             median(spans), std::ranges::max(spans), kSaves);
  std::fflush(stdout);
}

}  // namespace licol::test
