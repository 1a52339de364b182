// The threads that stand guard over a run's jails: the brokers, the open guard, and the watchers.
#pragma once

#include <list>

#include "sandbox/broker/broker.h"
#include "supervisor/enforce/mount_watcher.h"
#include "supervisor/enforce/write_policy.h"
#include "supervisor/run/disk_watch.h"
#include "supervisor/run/run_jails.h"
#include "supervisor/run/staged_run.h"
#include "supervisor/view/late_grant.h"

namespace licol {

class Enforcement {
 public:
  // Every jail must have been entered. `abort` ends the run.
  Enforcement(const policy::Policy& policy, const view::ViewPlan& plan, const RunJails& jails,
              journal::RunRecord& record, journal::StepTracker& step_tracker,
              approvals::ApprovalQueue& approval_queue, const Notify& notify, OnFailure abort);
  // No jail may be left.
  ~Enforcement() { stop(); }  // NOLINT(bugprone-exception-escape): only if memory has run out.

  // Before any question is put, since the host may make a secret while that waits.
  Result<> start_watching(launcher::LauncherClient& launcher, StagedRun* staged, const Notify& notify);

  // A jail's command starts, or it takes calls, once its broker answers.
  Result<> start_brokers(enforce::ExecPolicy& exec_policy);

  Result<sandbox::TreeLock::Hold> pause_writes() {
    return shared_state_.trees.hold(sandbox::TreeLock::Sharing::paused);
  }
  // From now on, no jail can write.
  void stop();

  // For the main thread. `vet` may refuse what the jails would then see. Returns a remark for the user.
  using Vet = std::function<Result<>(const view::ViewPlan&)>;
  Result<std::string> grant_path(policy::GrantKind kind, const policy::PathGrant& grant,
                                 const policy::Context& context, const Vet& vet, const Notify& notify);
  void note_published(const std::vector<policy::Setting<std::string>>& ports);

  // Makes the writes that a step, or else the whole run, has left unfinished. `await` is called for as long
  // as one waits for an answer. Returns a line on each that was refused.
  std::vector<std::string> finish_writes(std::optional<std::uint64_t> step,
                                         const std::function<void()>& await);
  // Adds to the notes of a command that has ended why licol may have made it fail.
  void explain(std::uint64_t step, const std::string& folder, journal::Ending& ending);
  [[nodiscard]] std::vector<std::string> hints_given() { return hints_.taken(); }
  [[nodiscard]] std::set<std::string> approved_versions() { return write_state_.protected_files.approved(); }
  [[nodiscard]] const enforce::Substitutes& substitutes() const { return rules_.substitutes; }

 private:
  struct LateTree {
    std::unique_ptr<view::LateGrant> grant;
    std::list<Fd> covered;  // For each jail that sees the trees.
    std::unique_ptr<enforce::FileRules> rules;
    std::unique_ptr<enforce::OverlayRefresher> overlays;
    std::unique_ptr<enforce::SecretWatcher> watcher;
    std::unique_ptr<DiskWatch> disk;
  };

  Result<> add_late_tree(LateTree& tree, const sandbox::Mount& mount, const Notify& notify);

  const RunJails& jails_;
  journal::RunRecord& record_;
  journal::StepTracker& step_tracker_;
  OnFailure abort_;
  const sandbox::JailRoot& root_;
  enforce::FileRules rules_;
  enforce::Hints hints_;
  enforce::WriteState write_state_;
  view::Layout layout_;  // This and the next are with the late grants.
  std::vector<view::GrantedTree> trees_;
  std::list<LateTree> late_trees_;

  // Each uses those above it, and so stops before them.
  std::unique_ptr<enforce::OpenPolicy> open_policy_;
  std::unique_ptr<enforce::OverlayRefresher> overlays_;
  std::unique_ptr<enforce::SecretWatcher> secret_watcher_;
  std::unique_ptr<enforce::MountWatcher> mount_watcher_;
  DiskWatch disks_;
  sandbox::SharedBrokerState shared_state_;
  std::list<enforce::WritePolicy> write_policies_;
  std::vector<std::unique_ptr<sandbox::Broker>> brokers_;
};

}  // namespace licol
