// The threads that stand guard over a run's jails: the brokers, the open guard, and the watchers.
#pragma once

#include <list>

#include "sandbox/broker/broker.h"
#include "supervisor/guard/covers.h"
#include "supervisor/guard/post.h"
#include "supervisor/run/cells.h"
#include "supervisor/run/disk_watch.h"

namespace licol {

class Enforcement {
 public:
  // Every jail must have been entered. `abort` ends the run.
  Enforcement(const policy::Policy& policy, const view::Plan& plan, const Cells& cells,
              journal::Record& record, journal::Roster& roster, OnFailure abort);
  ~Enforcement();  // NOLINT(bugprone-exception-escape): only if memory has run out.

  // Before any question is put, since the host may make a secret while that waits.
  [[nodiscard]] Result<> start_watching(daemon::KeeperLink& keeper, const Notify& notify);

  // A jail's command starts, or it takes calls, once its broker answers.
  [[nodiscard]] Result<> start_brokers(guard::Usher& usher);

  [[nodiscard]] const guard::Substitutes& substitutes() const { return rules_.substitutes; }

 private:
  const Cells& cells_;
  journal::Record& record_;
  journal::Roster& roster_;
  OnFailure abort_;
  const sandbox::JailRoot& root_;
  guard::FileRules rules_;
  guard::WriteHistory history_;

  // Each uses those above it, and so stops before them.
  std::unique_ptr<guard::OpenJudge> judge_;
  std::unique_ptr<guard::Watcher> watcher_;
  std::unique_ptr<guard::Covers> covers_;
  DiskWatch disks_;
  sandbox::Commons commons_;
  std::list<guard::WritePolicy> write_policies_;
  std::vector<std::unique_ptr<sandbox::Broker>> brokers_;
};

}  // namespace licol
