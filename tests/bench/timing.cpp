#include <algorithm>
#include <chrono>
#include <filesystem>
#include <thread>

#include "bench/bench.h"
#include "sandbox/os/files.h"
#include "sandbox/os/process.h"

namespace licol::test {
namespace {

// The kernel takes a namespace apart after its last process has gone. That must not be charged to the next
// command.
constexpr std::chrono::milliseconds kRest{30};

}  // namespace

double milliseconds_to_run(const Words& command) {
  const std::vector<char*> arguments = c_array(command);
  const Fd null = open_at(AT_FDCWD, "/dev/null", O_RDWR).value();
  const auto began = std::chrono::steady_clock::now();
  const auto status = spawn(0, command[0], [&] {
                        for (const int stream : {0, 1, 2}) dup2(null.get(), stream);
                        execv(arguments[0], arguments.data());
                      }).and_then(wait_for);
  if (status != 0) throw std::runtime_error(command[0] + " failed: " + run(started_here(command)).errors);
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began).count();
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

Start started_here(const Words& command) {
  Start start{.command = command, .folder = std::filesystem::current_path()};
  for (const char* name : {"HOME", "PATH", "LICOL_SERVICE", "SUDO_UID", "NONO_NO_UPDATE_CHECK"}) {
    if (const char* value = std::getenv(name)) start.variables[name] = value;
  }
  return start;
}

void run_script(const std::string& script) {
  milliseconds_to_run({"/bin/sh", "-ec", script});
}

void commit_the_headers() {
  run_script(
      "cp -r /usr/include .; git add include; git -c user.name=A -c user.email=a@example.org -c "
      "maintenance.auto=false commit -qm b; git gc -q; sync; sleep 2");
}

void compare(std::string_view label, int rounds, const Contenders& contenders, const Stopwatch& stopwatch) {
  std::vector<std::vector<double>> times(contenders.size());
  for (int round = -1 - rounds / 20; round < rounds; ++round) {  // The first warm the caches.
    for (std::size_t index = 0; index < contenders.size(); ++index) {
      std::this_thread::sleep_for(kRest);
      const double time = stopwatch(contenders[index].command);
      if (round >= 0) times[index].push_back(time);
    }
  }
  for (std::size_t index = 0; index < contenders.size(); ++index) {
    fmt::print("{:<36} {:<18} {:9.2f} ms {:7.2f}\n", index == 0 ? label : "", contenders[index].name,
               median(times[index]), median(times[index]) / median(times[0]));
  }
  std::fflush(stdout);
}

}  // namespace licol::test
