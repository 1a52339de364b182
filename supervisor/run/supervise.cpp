#include "supervisor/run/supervise.h"

#include <sys/eventfd.h>

#include <csignal>

#include "sandbox/broker/broker.h"
#include "sandbox/os/process.h"
#include "supervisor/daemon/keeper_link.h"
#include "supervisor/guard/warden.h"
#include "supervisor/guard/watcher.h"

namespace licol {

Result<Attended> supervise(const sandbox::Jail& jail, const policy::Policy& policy, const view::Plan& plan,
                           journal::Record& record, network::GatewayLink& gateway, const Fd& signals,
                           Terminal& terminal) {
  Fd aide_program = TRY(daemon::open_helper("licol-aide"));
  Fd stop_watching = TRY(Fd::adopt(eventfd(0, EFD_CLOEXEC), "prepare the watch for secrets"));
  sandbox::Confinement confinement = TRY(jail.await_view());
  const sandbox::JailRoot root(std::move(confinement.root));
  const sandbox::Aide aide(std::move(aide_program), confinement.init);
  const auto open_network = [&] { gateway.open(confinement.init, record); };
  if (gateway.is_needed_at_once()) open_network();
  guard::Warden warden(policy, plan, root, record, open_network);
  const auto broker = TRY(sandbox::Broker::start(jail, root, plan.view, warden, aide));

  std::string abort_reason;
  const auto abort = [&](const Error& error) {
    abort_reason = error.message;
    send_signal(confinement.init, SIGKILL);
  };
  Attended attended;
  {
    const guard::Watcher watcher(policy, plan, {root, confinement.backstage, aide, abort}, record,
                                 std::move(stop_watching));
    attended = attend(jail, signals, terminal);
  }
  // With a last report the jail was gone already, and nothing was left to mask.
  if (!attended.last_report && !abort_reason.empty())
    attended.failure = abort_reason + ", so the jail was ended";
  return attended;
}

}  // namespace licol
