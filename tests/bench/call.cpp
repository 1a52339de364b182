// What `licol wrap` adds to a harness's shell command, against one start of bubblewrap.
#include <fmt/core.h>

#include "bench/rivals.h"
#include "support/installation.h"
#include "support/scratch.h"

namespace licol::test {
namespace {

// A harness that prints the median milliseconds of its commands. It rests in between, as for a model.
constexpr const char* kTimingHarness = R"(
import os, statistics, sys, time
times = []
for _ in range(41):
    time.sleep(0.03)
    began = time.perf_counter()
    assert os.waitpid(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[1] == 0
    times.append(time.perf_counter() - began)
print(statistics.median(times) * 1000))";

double milliseconds_for_each(const Words& harness, const Words& command) {
  return std::stod(run(started_here(harness + Words{"-c", kTimingHarness} + command)).output);
}

void compare_call(const std::string& label, const std::string& line) {
  std::vector<double> added;
  std::vector<double> starts;
  for (int round = 0; round < 3; ++round) {
    added.push_back(
        milliseconds_for_each({licol_program(), "wrap", "timing", "--"}, {"/bin/bash", "-c", line}) -
        milliseconds_for_each({"python3"}, {"/bin/bash", "-c", line}));
    starts.push_back(milliseconds_for_each({"python3"}, bubblewrap_start()));
  }
  fmt::print("{:<40} adds {:5.2f} ms  bwrap {:5.2f} ms  ratio {:.2f}\n", label, median(added), median(starts),
             median(added) / median(starts));
  std::fflush(stdout);
}

}  // namespace

void measure_call(std::string_view mode) {
  write_file("../.config/licol/profiles/timing.toml", "[harness]\nprogram = 'python3'\n");
  for (const char* files : {"30", "100,000"}) {
    compare_call(fmt::format("call, {}, {} files", mode, files), ":");
    compare_call("the same, with a write", "echo $$ >written");
    if (files[0] == '3')
      run_script("for d in $(seq 1000); do mkdir d$d; (cd d$d; seq 100 | xargs touch); done; sync");
  }
}

}  // namespace licol::test
