// Real work in a jail with undo on, against the same outside. licol's start and end are part of its time.
#include <filesystem>

#include <fmt/core.h>

#include "bench/bench.h"
#include "sandbox/os/text.h"
#include "support/installation.h"
#include "support/scratch.h"

namespace licol::test {
namespace {

void compare_with_native(std::string_view name, std::string_view mode, int rounds,
                         const std::string& script) {
  const Words native{"/bin/sh", "-ec", script};
  compare(fmt::format("{}, {}", name, mode), rounds, Words{licol_program(), "run", "--"} + native, "native",
          native);
}

void compare_compiling(std::string_view mode) {
  for (int index = 0; index < 16; ++index) {
    write_file(
        fmt::format("./unit{}.cpp", index),
        "#include <map>\n#include <string>\nint f(std::map<std::string, int> m) { return m[\"a\"]++; }\n");
  }
  for (const int jobs : {1, 4}) {
    compare_with_native(fmt::format("compile -j{}", jobs), mode, 5,
                        fmt::format("make -B -j{} CXXFLAGS=-O2 $(seq -f unit%g.o 0 15)", jobs));
  }
}

// By the shell's own clock, so without licol's start.
double milliseconds_of_last_search(const Words& command) {
  return 1000 * std::stod(run(started_here(command)).output);
}

void compare_search(std::string_view name, std::string_view mode, int searches_before) {
  const std::string search = "grep -rcE '[a-z]+mutex' include >/dev/null";
  const Words native{"/bin/bash", "-c",
                     fmt::format("for _ in $(seq {1}); do {0}; done; TIMEFORMAT=%R; {{ time {0}; }} 2>&1",
                                 search, searches_before)};
  compare(fmt::format("{}, {}", name, mode), 9, Words{licol_program(), "run", "--"} + native, "native",
          native, milliseconds_of_last_search);
}

}  // namespace

void measure_guard(std::string_view mode) {
  const std::string small = std::filesystem::current_path();
  const std::string large = parent_of(small) + "/large";
  for (int index = 0; index < 300'000; ++index)
    write_file(fmt::format("{}/{}/{}/{}.c", large, index % 100, index / 100 % 100, index), "");
  run_script("cd ../large; git init -q; git add -A; touch .env; chown -R $SUDO_UID . ; sync");
  const auto in = [](const std::string& folder, const Words& command) {
    return Words{licol_program(), "run", "-C", folder, "--"} + command;
  };
  compare("start in 300,000 files", 100, in(large, {"true"}), "in 30", in(small, {"true"}));
  compare("the same, and one open", 20, in(large, {"cat", ".git/HEAD"}), "in 30",
          in(small, {"cat", ".git/HEAD"}));

  compare_compiling(mode);
  run_script("cp -r /usr/include .; chown -R $SUDO_UID .; sync; sleep 1");
  compare_search("first search", mode, 0);
  compare_search("second search", mode, 1);
  compare_search("third search", mode, 2);
}

void measure_work(std::string_view mode) {
  compare_compiling(mode);

  // The system's headers, as a tree of many small files.
  run_script("tar cf tree.tar -C /usr include");
  compare_with_native("unpack and delete", mode, 9, "tar xf tree.tar; rm -r include");
  run_script("gzip -k tree.tar");
  compare_with_native("the same from .tar.gz", mode, 7, "tar xf tree.tar.gz; rm -r include");
  compare_with_native("the same, 4 at once", mode, 3,
                      "for i in 1 2 3 4; do (mkdir t$i; tar xf tree.tar -C t$i; rm -r t$i) & done; wait");
  run_script("tar xf tree.tar");
  compare_with_native(
      "search", mode, 9,
      "for word in mutex socket alloc signal vector; do grep -rciE \"[a-z]+$word\" include | sort; done");
}

}  // namespace licol::test
