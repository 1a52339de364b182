#include "supervisor/run/supervise.h"

#include <sys/eventfd.h>

#include <csignal>

#include "sandbox/broker/broker.h"
#include "sandbox/broker/explain.h"
#include "sandbox/os/process.h"
#include "supervisor/guard/warden.h"
#include "supervisor/guard/watcher.h"
#include "supervisor/run/remedies.h"
#include "supervisor/view/guarded_mounts.h"

namespace licol {

namespace {

Result<> seal(daemon::KeeperLink& keeper, const view::Plan& plan, const sandbox::JailRoot& root) {
  auto sealed = open_guarded_mounts(plan, root).and_then([&](const std::vector<Fd>& mounts) {
    return keeper.seal(mounts);
  });
  if (sealed || !keeper.has_open_guard()) return sealed;
  return fail("the open guard cannot be built ({}). Remedy: {}", sealed.error().message,
              remedy_for_open_guard());
}

}  // namespace

Result<Attended> supervise(const sandbox::Jail& jail, daemon::KeeperLink& keeper,
                           const policy::Policy& policy, const view::Plan& plan, Staff& staff,
                           network::GatewayLink& gateway, const Fd& signals) {
  Fd aide_program = TRY(daemon::open_helper("licol-aide"));
  Fd stop_watching = TRY(Fd::adopt(eventfd(0, EFD_CLOEXEC), "prepare the watch for secrets"));
  Fd stop_judging = TRY(Fd::adopt(eventfd(0, EFD_CLOEXEC), "prepare the open guard"));
  sandbox::Confinement confinement = TRY(jail.await_view());
  const sandbox::JailRoot root(std::move(confinement.root));
  const sandbox::Aide aide(std::move(aide_program), confinement.init);
  TRY(seal(keeper, plan, root));

  std::string abort_reason;
  std::once_flag aborted;
  const auto abort = [&](const Error& error) {
    std::call_once(aborted, [&] { abort_reason = error.message; });
    send_signal(confinement.init, SIGKILL);
  };
  Attended attended;
  {
    guard::Names names(policy, plan, root);
    guard::Gate gate(!plan.findings.is_partial);
    guard::SecretFiles secret_files(plan, names, root);
    if (!plan.findings.is_partial) secret_files.follow(plan.findings);
    const guard::Trees trees{policy, plan, names, secret_files, gate};
    const auto judge =
        keeper.has_open_guard()
            ? std::make_unique<guard::OpenJudge>(trees, keeper, staff.record, abort, std::move(stop_judging))
            : nullptr;
    // First, since the host may make a secret while a question waits.
    const guard::Watcher watcher(trees, {root, confinement.backstage, aide, judge.get(), abort}, staff.record,
                                 std::move(stop_watching));
    const auto denial = staff.usher.clear_typed(plan.start_folder,
                                                [&] { await_answers(signals, staff.terminal, staff.desk); });
    if (denial) return Attended{.denial = staff.record.describe_refusal(*denial)};
    if (gateway.is_needed_at_once()) gateway.open(confinement.init, staff.clerk);
    guard::Warden warden(trees, judge.get(), root, staff.record, [&] {
      staff.clerk.note_socket(sandbox::thread_being_served(), root);
      gateway.open(confinement.init, staff.clerk);
    });
    const auto broker = TRY(sandbox::Broker::start(jail, root, plan.view, warden, staff.usher, aide));
    attended = attend(jail, signals, staff.terminal, staff.desk);
    staff.desk.close();
    gate.abandon();
  }
  // With a last report the jail was gone already, and nothing was left to mask.
  if (!attended.last_report && !abort_reason.empty())
    attended.failure = abort_reason + ", so the jail was ended";
  return attended;
}

}  // namespace licol
