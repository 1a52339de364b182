// What it costs to read a long run, and to undo a large one.
#include <sys/resource.h>
#include <sys/wait.h>

#include <fmt/core.h>

#include "bench/bench.h"
#include "sandbox/os/process.h"
#include "support/installation.h"
#include "support/scratch.h"

namespace licol::test {
namespace {

void print_peak_of_undo(std::string_view label) {
  const Words command{licol_program(), "undo"};
  const std::vector<char*> arguments = c_array(command);
  const auto began = std::chrono::steady_clock::now();
  const pid_t child = fork();
  if (child == 0) _exit(execv(arguments[0], arguments.data()));
  int status = 0;
  rusage used{};
  if (wait4(child, &status, 0, &used) != child || status != 0) throw std::runtime_error("licol undo failed");
  fmt::print("{:<46} peak {:5.0f} MB in {:.1f} s\n", label, static_cast<double>(used.ru_maxrss) * 1024 / 1e6,
             std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
  std::fflush(stdout);
}

}  // namespace

void measure_report(std::string_view mode) {
  write_file("../.config/licol/profiles/mock.toml", "[harness]\nprogram = 'python3'\n");
  run_script(licol_program() + R"( wrap mock -- -c 'import os
for step in range(2000): os.system(f"echo {step} | tee -a {step % 5}/{step % 30}.c {step}.txt")' >/dev/null)");
  const auto quietly = [](const std::string& command) {
    return Words{"/bin/sh", "-c", licol_program() + command + " >/dev/null"};
  };
  compare(fmt::format("2,000 steps, {}", mode), 11,
          {{"diff", quietly(" diff")}, {"report", quietly(" report")}});
}

void measure_undo(std::string_view /*mode*/) {
  run_script(licol_program() + R"( run -- python3 -c 'import os
for folder in range(2000):
    os.makedirs(f"packages/package-{folder}/source")
    for file in range(100):
        with open(f"packages/package-{folder}/source/module-{file}.js", "w") as module: print(file, file=module)')");
  print_peak_of_undo("undo of 200,000 new files");
  print_peak_of_undo("undo of 200,000 removed files");
}

}  // namespace licol::test
