// licol-init: PID 1 of a jail. When it ends, for whatever reason, the kernel kills everything else in there.

#include <exception>

#include "sandbox/init/calls.h"
#include "sandbox/init/command.h"
#include "sandbox/init/ending.h"

namespace licol::sandbox {
namespace {

Result<InitReport> serve(const Channel& supervisor) {
  Confined jail = TRY(confine(supervisor));
  // The jail ends now, since sending the report may have to wait for the supervisor.
  auto last_report =
      (jail.kind == JailKind::calls ? serve_calls(jail, supervisor) : run_command(jail, supervisor))
          .map(after_killing_all);
  jail.streams.hand_back_offsets();
  return last_report;
}

InitReport outcome_of_serving(const Channel& supervisor) {
  try {
    const auto report = serve(supervisor);
    return report ? *report
                  : InitReport{InitReport::Kind::failed, report.error().code,
                               MessageText(report.error().message)};
  } catch (const std::exception& error) {
    return {InitReport::Kind::failed, 0, MessageText(error.what())};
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
