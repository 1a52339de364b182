// The threads that stand guard over a run's jails: the brokers, the open guard, and the watchers.
#pragma once

#include <list>

#include "sandbox/broker/broker.h"
#include "supervisor/enforce/mount_watcher.h"
#include "supervisor/enforce/write_policy.h"
#include "supervisor/run/disk_watch.h"
#include "supervisor/run/run_jails.h"

namespace licol {

class Enforcement {
 public:
  // Every jail must have been entered. `abort` ends the run.
  Enforcement(const policy::Policy& policy, const view::ViewPlan& plan, const RunJails& jails,
              journal::RunRecord& record, journal::StepTracker& step_tracker, OnFailure abort);
  ~Enforcement();  // NOLINT(bugprone-exception-escape): only if memory has run out.

  // Before any question is put, since the host may make a secret while that waits.
  Result<> start_watching(launcher::LauncherClient& launcher, const Notify& notify);

  // A jail's command starts, or it takes calls, once its broker answers.
  Result<> start_brokers(enforce::ExecPolicy& exec_policy);

  [[nodiscard]] const enforce::Substitutes& substitutes() const { return rules_.substitutes; }

 private:
  const RunJails& jails_;
  journal::RunRecord& record_;
  journal::StepTracker& step_tracker_;
  OnFailure abort_;
  const sandbox::JailRoot& root_;
  enforce::FileRules rules_;
  enforce::WriteHistory history_;

  // Each uses those above it, and so stops before them.
  std::unique_ptr<enforce::OpenPolicy> open_policy_;
  std::unique_ptr<enforce::SecretWatcher> secret_watcher_;
  std::unique_ptr<enforce::MountWatcher> mount_watcher_;
  DiskWatch disks_;
  sandbox::SharedBrokerState shared_state_;
  std::list<enforce::WritePolicy> write_policies_;
  std::vector<std::unique_ptr<sandbox::Broker>> brokers_;
};

}  // namespace licol
