// Real work in a jail with undo on, against the same outside. licol's start and end are part of its time.
#include <fmt/core.h>

#include "bench/bench.h"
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

}  // namespace

void measure_work(std::string_view mode) {
  for (int index = 0; index < 16; ++index) {
    write_file(
        fmt::format("./unit{}.cpp", index),
        "#include <map>\n#include <string>\nint f(std::map<std::string, int> m) { return m[\"a\"]++; }\n");
  }
  for (const int jobs : {1, 4}) {
    compare_with_native(fmt::format("compile -j{}", jobs), mode, 5,
                        fmt::format("make -B -j{} CXXFLAGS=-O2 $(seq -f unit%g.o 0 15)", jobs));
  }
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
