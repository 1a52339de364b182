#include "supervisor/run/enforcement.h"

#include "sandbox/os/text.h"
#include "supervisor/run/remedies.h"
#include "supervisor/view/guarded_mounts.h"

namespace licol {
namespace {

Result<> seal(const Cells& cells, daemon::KeeperLink& keeper, const view::Plan& plan) {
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

std::vector<std::string> writable_paths_of(const Cells& cells) {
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

std::vector<const Fd*> backstages_of(const Cells& cells) {
  std::vector<const Fd*> backstages;
  for (const Cell* cell : cells.all()) {
    if (cell->sees_trees) backstages.push_back(&cell->confinement.backstage);
  }
  return backstages;
}

}  // namespace

Enforcement::Enforcement(const policy::Policy& policy, const view::Plan& plan, const Cells& cells,
                         journal::Record& record, journal::Roster& roster, OnFailure abort)
    : cells_(cells),
      record_(record),
      roster_(roster),
      abort_(std::move(abort)),
      root_(*cells.all().front()->root),
      rules_(policy, plan, root_, backstages_of(cells)) {}

Enforcement::~Enforcement() {  // NOLINT(bugprone-exception-escape)
  rules_.gate.abandon();       // A broker may be waiting there.
  brokers_.clear();
  for (const auto& [path, ruling] : history_.take_unwritten_drafts())
    record_.decisions.refused(rules_.describe(Action::write, path, ruling));
}

Result<> Enforcement::start_watching(daemon::KeeperLink& keeper, const Notify& notify) {
  TRY(seal(cells_, keeper, rules_.plan));
  std::vector<guard::Watcher::Jail> watched;
  std::vector<guard::Covers::Jail> covered;
  for (const Cell* cell : cells_.all()) {
    const guard::Watcher::Jail jail{*cell->root, cell->confinement.backstage, cell->confinement.init,
                                    *cell->aide};
    if (cell->sees_trees) watched.push_back(jail);
    covered.push_back({jail, cell->spec.view});
  }
  if (keeper.has_open_guard()) {
    judge_ = std::make_unique<guard::OpenJudge>(rules_, keeper, record_.decisions, roster_);
    TRY(judge_->start(abort_));
  }
  watcher_ =
      std::make_unique<guard::Watcher>(rules_, std::move(watched), judge_.get(), record_.journal, notify);
  TRY(watcher_->start(abort_));
  covers_ = std::make_unique<guard::Covers>(std::move(covered), rules_.plan.findings.own_masks, abort_);
  TRY(covers_->start());
  return disks_.start(writable_paths_of(cells_), abort_);
}

Result<> Enforcement::start_brokers(guard::Usher& usher) {
  for (Cell* cell : cells_.all()) {
    if (cell->gateway->is_needed_at_once()) cell->gateway->open(cell->confinement.init, *cell->clerk);
    guard::WritePolicy::Jail jail{.is_main = cell == &cells_.main(), .before_network = [cell](pid_t thread) {
                                    cell->clerk->note_socket(thread, *cell->root);
                                    cell->gateway->open(cell->confinement.init, *cell->clerk);
                                  }};
    if (cell->spec.duty == sandbox::Duty::harness)
      jail.before_execute = [this] { return covers_->restore_shells(); };
    guard::WritePolicy& writes = write_policies_.emplace_back(
        rules_, history_, judge_.get(), root_, record_.decisions, record_.undo, roster_, std::move(jail));
    auto broker = TRY(sandbox::Broker::start(cell->jail, *cell->root, cell->spec.view, writes, usher,
                                             *cell->aide, commons_, abort_));
    brokers_.push_back(std::move(broker));
  }
  return {};
}

}  // namespace licol
