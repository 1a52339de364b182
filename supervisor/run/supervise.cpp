#include "supervisor/run/supervise.h"

#include <sys/eventfd.h>

#include <csignal>

#include "sandbox/broker/broker.h"
#include "sandbox/broker/explain.h"
#include "sandbox/os/process.h"
#include "supervisor/daemon/keeper_link.h"
#include "supervisor/guard/warden.h"
#include "supervisor/guard/watcher.h"

namespace licol {

Result<Attended> supervise(const sandbox::Jail& jail, const policy::Policy& policy, const view::Plan& plan,
                           Staff& staff, network::GatewayLink& gateway, const Fd& signals) {
  Fd aide_program = TRY(daemon::open_helper("licol-aide"));
  Fd stop_watching = TRY(Fd::adopt(eventfd(0, EFD_CLOEXEC), "prepare the watch for secrets"));
  sandbox::Confinement confinement = TRY(jail.await_view());
  const sandbox::JailRoot root(std::move(confinement.root));
  const sandbox::Aide aide(std::move(aide_program), confinement.init);
  std::string abort_reason;
  const auto abort = [&](const Error& error) {
    abort_reason = error.message;
    send_signal(confinement.init, SIGKILL);
  };
  Attended attended;
  {
    // First, since the host may make a secret while a question waits.
    const guard::Watcher watcher(policy, plan, {root, confinement.backstage, aide, abort}, staff.record,
                                 std::move(stop_watching));
    const auto denial = staff.usher.clear_typed(plan.start_folder,
                                                [&] { await_answers(signals, staff.terminal, staff.desk); });
    if (denial) return Attended{.denial = staff.record.describe_refusal(*denial)};

    if (gateway.is_needed_at_once()) gateway.open(confinement.init, staff.clerk);
    guard::Warden warden(policy, plan, root, staff.record, [&] {
      staff.clerk.note_socket(sandbox::thread_being_served(), root);
      gateway.open(confinement.init, staff.clerk);
    });
    const auto broker = TRY(sandbox::Broker::start(jail, root, plan.view, warden, staff.usher, aide));
    attended = attend(jail, signals, staff.terminal, staff.desk);
    staff.desk.close();
  }
  // With a last report the jail was gone already, and nothing was left to mask.
  if (!attended.last_report && !abort_reason.empty())
    attended.failure = abort_reason + ", so the jail was ended";
  return attended;
}

}  // namespace licol
