// What a jail costs before any work is done in it.
#include <filesystem>
#include <thread>

#include <fmt/core.h>

#include "bench/rivals.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "support/installation.h"
#include "support/scratch.h"

namespace licol::test {
namespace {

double shared_megabytes(pid_t process) {
  const std::string usage = read_file(AT_FDCWD, fmt::format("/proc/{}/smaps_rollup", process)).value();
  return std::stod(usage.substr(usage.find("Pss:") + 4)) * 1024 / 1e6;
}

}  // namespace

void measure_start(std::string_view mode) {
  compare(fmt::format("start, {}", mode), 200, {{"bubblewrap", bubblewrap_start()}, in_licol({"true"})});
  if (mode != "rootless") return;
  // Apart, as what they leave for the kernel to clear away would be charged to the next in line.
  Contenders others = natively_and_jailed({"true"}, mode);
  others.erase(others.begin(), others.begin() + 3);
  others.insert(others.begin(), {"bubblewrap", bubblewrap_start()});
  compare("start of the others", 21, others);
}

void measure_large(std::string_view mode) {
  const std::string small = std::filesystem::current_path();
  const std::string large = parent_of(small) + "/large";
  for (int index = 0; index < 300'000; ++index)
    write_file(fmt::format("{}/{}/{}/{}.c", large, index % 100, index / 100 % 100, index), "");
  run_script(
      "cd ../large; git init -q; git add -A; touch .env; chown -R ${SUDO_UID:-$(id -u)} .; sync; sleep 2");
  const auto in = [](const std::string& folder, const Words& command) {
    return Words{licol_program(), "run", "-C", folder, "--"} + command;
  };
  const std::string label = fmt::format("start in 300,000 files, {}", mode);
  if (mode == "rootless") {
    const Contenders contenders{{"find", {"/usr/bin/find", large}}, {"licol", in(large, {"true"})}};
    compare(label, 21, contenders);
    compare("the same, for the first time", 9, contenders, [](const Words& command) {
      run_script("rm -rf ~/.local/state/licol/listings");
      return milliseconds_to_run(command);
    });
    return;
  }
  compare(label, 100, {{"in 30", in(small, {"true"})}, {"licol", in(large, {"true"})}});
  const Words open{"cat", ".git/HEAD"};
  compare("the same, and one open", 20, {{"in 30", in(small, open)}, {"licol", in(large, open)}});
}

// Root reads the figures, as some of the processes are not dumpable.
void measure_memory(std::string_view mode) {
  for (const auto& [name, command] : natively_and_jailed({"/bin/cat"}, mode)) {
    if (name == "native") continue;
    Start start = started_here(command);
    if (mode == "rootless") start.user = ordinary_user();
    Process idle(start);
    idle.type("ready\n");
    idle.expect("ready");
    std::this_thread::sleep_for(std::chrono::seconds(1));
    double megabytes = shared_megabytes(idle.pid());
    for (const pid_t process : descendants_of(idle.pid()))
      megabytes += name_of_process(process) == "cat" ? 0 : shared_megabytes(process);
    idle.finish();
    fmt::print("{:<36} {:<18} {:9.2f} MB\n", fmt::format("memory when idle, {}", mode), name, megabytes);
  }
  std::fflush(stdout);
}

}  // namespace licol::test
