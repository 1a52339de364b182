// licol-init: PID 1 of a jail. When it ends, for whatever reason, the kernel kills everything else in there.
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <exception>

#include "sandbox/init/command.h"

namespace licol::sandbox {
namespace {

void add_usage(Report& report) {
  while (wait(nullptr) > 0) {
  }
  rusage used{};
  getrusage(RUSAGE_CHILDREN, &used);
  for (const timeval& time : {used.ru_utime, used.ru_stime})
    report.processor_ms += time.tv_sec * 1000 + time.tv_usec / 1000;
  report.largest_process = used.ru_maxrss * 1024;
}

Result<Report> serve(const Channel& supervisor) {
  Confined jail = TRY(confine(supervisor));
  auto last_report = run_command(jail, supervisor);
  // Now, since sending the report may have to wait for the supervisor.
  kill(-1, SIGKILL);
  jail.streams.hand_back_offsets();
  if (last_report) add_usage(*last_report);
  return last_report;
}

Report outcome_of_serving(const Channel& supervisor) {
  try {
    const auto report = serve(supervisor);
    return report ? *report
                  : Report{Report::Kind::failed, report.error().code, MessageText(report.error().message)};
  } catch (const std::exception& error) {
    return {Report::Kind::failed, 0, MessageText(error.what())};
  }
}

}  // namespace
}  // namespace licol::sandbox

int main() {
  // Anywhere else, kill(-1) would reach all of the user's processes.
  if (getpid() != 1) return 125;
  const licol::Channel supervisor{licol::Fd(licol::kChannelFd)};
  return supervisor.send(licol::sandbox::outcome_of_serving(supervisor)) ? 0 : 125;
}
