// How init reaps and ends the jail's processes, whether it runs one command or serves calls.
#pragma once

#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

#include "sandbox/jail/init_protocol.h"

namespace licol::sandbox {

// A stream of orphans must not keep init from its clock. After this many it raises SIGCHLD, which brings it
// back for the rest.
constexpr int kReapedAtOnce = 64;

// Those that are stopped must go on to hear it.
inline void ask_all_to_end() {
  kill(-1, SIGTERM);
  kill(-1, SIGCONT);
}

[[nodiscard]] inline InitReport with_usage(InitReport report, const rusage& used) {
  for (const timeval& time : {used.ru_utime, used.ru_stime})
    report.cpu_ms += time.tv_sec * 1000 + time.tv_usec / 1000;
  report.largest_process = used.ru_maxrss * 1024;
  return report;
}

// Kills all else in the jail, and adds what it has ever used.
[[nodiscard]] inline InitReport after_killing_all(const InitReport& report) {
  kill(-1, SIGKILL);
  while (wait(nullptr) > 0) {
  }
  rusage used{};
  getrusage(RUSAGE_CHILDREN, &used);
  return with_usage(report, used);
}

}  // namespace licol::sandbox
