// The supervisor's part of the open guard: it judges each open in a granted tree by the file's name.
#pragma once

#include <functional>
#include <mutex>
#include <set>

#include "sandbox/os/thread.h"
#include "supervisor/daemon/keeper_link.h"
#include "supervisor/guard/file_rules.h"
#include "supervisor/journal/decision_log.h"
#include "supervisor/journal/ration.h"
#include "supervisor/journal/roster.h"

namespace licol::guard {

class OpenJudge {
 public:
  OpenJudge(FileRules& rules, const daemon::KeeperLink& keeper, journal::DecisionLog& decisions,
            journal::Roster& roster)
      : rules_(rules), keeper_(keeper), decisions_(decisions), roster_(roster) {}

  // `abort` is called if the guard dies or stalls.
  [[nodiscard]] Result<> start(const OnFailure& abort);

  // Whether the jail may not read what goes or went by this path, as the kernel spells it.
  [[nodiscard]] bool hides(const std::string& path, const Status& status) const;

  // A file that was allowed is not judged again, but only while somebody watches for new secrets and then
  // calls `forget`.
  void set_watched(bool is_watched);
  void forget();

 private:
  [[nodiscard]] Result<> serve();
  [[nodiscard]] Result<> judge(const Fd& file, pid_t process);
  [[nodiscard]] std::optional<Ruling> ruling_on(const std::string& spelled, const Status& status) const;
  void report(const std::string& path, const Ruling& ruling, pid_t process);

  FileRules& rules_;
  const daemon::KeeperLink& keeper_;
  journal::DecisionLog& decisions_;
  journal::Roster& roster_;
  journal::Ration explanations_;
  std::set<std::string> reported_;

  // Held from reading a name to sending its verdict, so that a rename in between is forgotten after it.
  std::mutex mutex_;
  bool is_watched_ = false;
  bool has_remembered_ = false;

  PollingThread thread_;
};

}  // namespace licol::guard
