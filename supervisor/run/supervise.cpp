#include "supervisor/run/supervise.h"

#include <sys/eventfd.h>
#include <sys/wait.h>

#include "sandbox/broker/broker.h"
#include "sandbox/broker/explain.h"
#include "sandbox/os/process.h"
#include "sandbox/os/text.h"
#include "supervisor/conductor/conductor.h"
#include "supervisor/guard/post.h"
#include "supervisor/guard/watcher.h"
#include "supervisor/host/lineage.h"
#include "supervisor/run/checks.h"
#include "supervisor/run/disk_watch.h"
#include "supervisor/run/ending.h"
#include "supervisor/run/remedies.h"
#include "supervisor/run/run.h"
#include "supervisor/view/guarded_mounts.h"
#include "supervisor/wrap/shell_door.h"

namespace licol {
namespace {

Result<> seal(Cells& cells, daemon::KeeperLink& keeper, const view::Plan& plan) {
  const auto mark_and_seal = [&]() -> Result<> {
    for (const Cell* cell : cells.all()) {
      if (!cell->sees_trees) continue;
      const std::vector<Fd> mounts = TRY(open_guarded_mounts(plan, *cell->root));
      keeper.guard_mounts(cell->place, mounts);
    }
    return keeper.seal();
  };
  auto sealed = mark_and_seal();
  if (sealed || !keeper.has_open_guard()) return sealed;
  return fail("the open guard cannot be built ({}). Remedy: {}", sealed.error().message,
              remedy_for_open_guard());
}

void hire_roster_and_clerks(Cells& cells, Staff& staff) {
  if (cells.has_steps()) {
    const bool is_harness = static_cast<bool>(cells.tools);
    staff.roster = std::make_unique<Roster>(
        staff.record, journal::Actor{0, is_harness, is_harness && staff.terminal.spec().foreground},
        number_of(cells.main.confinement.init));
    staff.record.know_actors_by([&staff](pid_t thread) { return staff.roster->actor_of(thread); });
  }
  for (Cell* cell : cells.all()) {
    cell->clerk = std::make_unique<network::Clerk>(
        staff.record, staff.desk, staff.usher, [&staff, is_main = cell == &cells.main] {
          if (!staff.roster) return journal::Actor{};
          return is_main ? staff.roster->main_actor() : journal::Actor{staff.roster->step_of_tool(0)};
        });
  }
}

std::vector<std::string> writable_paths_of(Cells& cells) {
  std::vector<std::string> paths;
  for (const Cell* cell : cells.all()) {
    for (const sandbox::Mount& mount : cell->spec.view.mounts) {
      const bool is_writable =
          mount.kind == sandbox::MountKind::guarded || mount.kind == sandbox::MountKind::writable;
      if (is_writable && !contains(paths, mount.source)) paths.push_back(mount.source);
    }
  }
  return paths;
}

// A jail's command starts, or it takes calls, once its broker answers.
class Brokers {
 public:
  Brokers(guard::Warden& warden, guard::Covers& covers, Staff& staff)
      : warden_(warden), covers_(covers), staff_(staff) {}

  Result<> start(Cell& cell, bool is_main) {
    const auto open_network = [&cell] { cell.gateway->open(cell.confinement.init, *cell.clerk); };
    if (cell.gateway->is_needed_at_once()) open_network();
    std::function<std::uint64_t(pid_t)> step_of;
    if (Roster* roster = staff_.roster.get())
      step_of = [=](pid_t thread) { return is_main ? roster->step_of_edit() : roster->step_of_tool(thread); };
    guard::Post& post = posts_.emplace_back(
        warden_, staff_.record, std::move(step_of),
        [&cell, open_network] {
          cell.clerk->note_socket(sandbox::thread_being_served(), *cell.root);
          open_network();
        },
        cell.spec.duty == sandbox::Duty::harness ? &covers_ : nullptr);
    auto broker = TRY(sandbox::Broker::start(cell.jail, *cell.root, cell.spec.view, post, staff_.usher,
                                             *cell.aide, commons_));
    brokers_.push_back(std::move(broker));
    return {};
  }

 private:
  guard::Warden& warden_;
  guard::Covers& covers_;
  Staff& staff_;
  sandbox::Commons commons_;
  std::list<guard::Post> posts_;
  std::vector<std::unique_ptr<sandbox::Broker>> brokers_;
};

// Ends the tools, and then has the checks judge what is left.
void finish_steps(Cells& cells, Staff& staff, const Supervision& run, wrap::ShellDoor* door,
                  Attended& attended) {
  staff.desk.dismiss();
  staff.terminal.disconnect();
  const bool has_ended = attended.last_report && attended.last_report->kind == sandbox::Report::Kind::ended;
  const int status = has_ended ? attended.last_report->value : 0;
  const bool was_interrupted =
      attended.was_asked_to_end || (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT);
  // The checks' verdict will take its place at the end.
  if (const int code = ending_by_status(status).exit_code; code != 0 && cells.checks && door != nullptr)
    staff.record.note("exit", {{"exit_code", code}, {"message", fmt::format("the harness exited {}", code)}});
  const int signal = attend_to_work(run.signals, staff.terminal, staff.desk, [&](const Fd& interrupted) {
    if (door != nullptr) {
      door->close();
      const sandbox::Report tools = cells.tools->jail.kill_all();
      if (has_ended) attended.last_report->processor_ms += tools.processor_ms;
    }
    if (cells.checks && has_ended && !was_interrupted)
      attended.verdict = run_checks(*cells.checks, run.keeper, staff, interrupted);
  });
  if (!cells.checks || !has_ended) return;
  const std::string note = "the run was interrupted, so it is not verified";
  if (signal != 0) attended.verdict = {"unverified", kExitForSignal + signal, {note}};
  if (was_interrupted && status == 0) attended.verdict = {"unverified", kExitUnverified, {note}};
}

// The checks have been part of its work.
Attended serve_own_agent(Cells& cells, Staff& staff, const Supervision& run) {
  conductor::Conductor conductor(*run.commission, cells, run.keeper, staff);
  Attended attended = attend(cells.main.jail, run.signals, staff.terminal, staff.desk, run.stops_on_term);
  staff.desk.dismiss();
  staff.terminal.disconnect();
  attend_to_work(run.signals, staff.terminal, staff.desk, [&](const Fd& /*interrupted*/) {
    conductor.close();
    const sandbox::Report tools = cells.tools->jail.kill_all();
    if (attended.last_report) attended.last_report->processor_ms += tools.processor_ms;
  });
  if (attended.last_report) attended.verdict = conductor.verdict(attended.last_report->value);
  return attended;
}

Result<Attended> serve(Cells& cells, Staff& staff, const Supervision& run, Brokers& brokers) {
  for (Cell* cell : cells.all()) TRY(brokers.start(*cell, cell == &cells.main));
  if (run.commission != nullptr) return serve_own_agent(cells, staff, run);
  std::unique_ptr<wrap::ShellDoor> door;
  if (cells.tools)
    door = std::make_unique<wrap::ShellDoor>(cells.main.jail.take_shim_socket(), *cells.tools, run.shells,
                                             run.keeper, staff);
  Attended attended = attend(cells.main.jail, run.signals, staff.terminal, staff.desk, run.stops_on_term);
  if (cells.has_steps()) finish_steps(cells, staff, run, door.get(), attended);
  return attended;
}

}  // namespace

Result<Attended> supervise(Cells& cells, Staff& staff, const Supervision& run) {
  const view::Plan& plan = run.plan;
  Fd stop_watching = TRY(Fd::adopt(eventfd(0, EFD_CLOEXEC), "prepare the watch for secrets"));
  Fd stop_judging = TRY(Fd::adopt(eventfd(0, EFD_CLOEXEC), "prepare the open guard"));
  Fd stop_covering = TRY(Fd::adopt(eventfd(0, EFD_CLOEXEC), "prepare the watch on mounts"));
  Fd stop_measuring = TRY(Fd::adopt(eventfd(0, EFD_CLOEXEC), "prepare the watch on disks"));
  std::vector<guard::Watcher::Jail> watched;
  std::vector<guard::Covers::Jail> covered;
  for (Cell* cell : cells.all()) {
    TRY(cell->enter());
    const guard::Watcher::Jail jail{*cell->root, cell->confinement.backstage, cell->confinement.init,
                                    *cell->aide};
    if (cell->sees_trees) watched.push_back(jail);
    covered.push_back({jail, cell->spec.view});
  }
  const sandbox::JailRoot& root = watched.front().root;
  std::vector<const Fd*> backstages(watched.size());
  std::ranges::transform(watched, backstages.begin(), [](const auto& jail) { return &jail.backstage; });
  guard::Substitutes substitutes(plan, std::move(backstages));
  TRY(seal(cells, run.keeper, plan));
  hire_roster_and_clerks(cells, staff);
  if (cells.tools) raise_descriptor_limit();  // Only now, or the jails would inherit it.

  std::string abort_reason;
  std::once_flag aborted;
  const auto abort = [&](const Error& error) {
    std::call_once(aborted, [&] { abort_reason = error.message; });
    for (const Cell* cell : cells.all()) send_signal(cell->confinement.init, SIGKILL);
  };
  Result<Attended> attended;
  {
    guard::Names names(staff.policy, plan, root);
    guard::Gate gate(!plan.findings.is_partial);
    guard::SecretFiles secret_files(plan, names);
    if (!plan.findings.is_partial) secret_files.follow(plan.findings);
    const guard::Trees trees{staff.policy, plan, names, secret_files, substitutes, gate};
    const auto judge = run.keeper.has_open_guard()
                           ? std::make_unique<guard::OpenJudge>(trees, run.keeper, staff.record, abort,
                                                                std::move(stop_judging))
                           : nullptr;
    // First, since the host may make a secret while a question waits.
    const guard::Watcher watcher(trees, {std::move(watched), judge.get(), abort}, staff.record,
                                 std::move(stop_watching));
    guard::Covers covers(std::move(covered), plan.findings.own_masks, abort, std::move(stop_covering));
    const DiskWatch disks(writable_paths_of(cells), abort, std::move(stop_measuring));
    const auto denial = staff.usher.clear_typed(
        run.typed, 0, plan.start_folder, Fd(),
        [&](const auto& /*is_answered*/) { await_answers(run.signals, staff.terminal, staff.desk); });
    if (denial) return Attended{.denial = staff.record.describe_refusal(*denial)};
    guard::Warden warden(trees, judge.get(), root, staff.record);
    Brokers brokers(warden, covers, staff);
    attended = serve(cells, staff, run, brokers);
    staff.desk.close();
    gate.abandon();
  }
  if (attended) {
    attended->stand_ins_read = substitutes.read_so_far();
    attended->stand_in_urls = substitutes.stand_in_urls();
  }
  // With a last report the jail was gone already, and nothing was left to mask.
  if (attended && (!attended->last_report || cells.has_steps()) && !abort_reason.empty())
    attended->failure = abort_reason + ", so the jail was ended";
  return attended;
}

}  // namespace licol
