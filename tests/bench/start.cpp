// How long licol takes to run `true` in a small repository, against bubblewrap.
#include <fmt/core.h>

#include "bench/bench.h"
#include "support/installation.h"

namespace licol::test {

Words bubblewrap_start() {
  return {"/usr/bin/bwrap", "--unshare-all", "--ro-bind", "/",       "/",    "--proc",
          "/proc",          "--dev",         "/dev",      "--tmpfs", "/tmp", "true"};
}

void measure_start(std::string_view mode) {
  compare(fmt::format("start, {}", mode), 200, {licol_program(), "run", "--", "true"}, "bwrap",
          bubblewrap_start());
}

}  // namespace licol::test
