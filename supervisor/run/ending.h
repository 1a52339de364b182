// How a run ended: its status, its exit code, and what licol has to say about it.
#pragma once

#include "policy/model/policy.h"
#include "sandbox/cgroup/limits.h"
#include "sandbox/jail/init_protocol.h"
#include "supervisor/journal/log/ending.h"
#include "supervisor/journal/record/run_record.h"

namespace licol {

// What became of the main command.
struct CommandResult {
  std::optional<sandbox::InitReport> last_report;  // Absent if init was killed.
  std::string stop_reason;                         // If `Run::stop` has ended it.
  std::string failure;                             // Why there is no report, if known.
  std::string denial;                              // Why the typed command was not started.
  bool was_asked_to_end = false;                   // By a signal that was passed on.
  std::optional<journal::Ending> verdict;          // Of the checks, or of the mode.

  [[nodiscard]] bool has_ended() const {
    return last_report && last_report->kind == sandbox::InitReport::Kind::ended;
  }
  [[nodiscard]] int wait_status() const { return last_report ? last_report->value : 0; }
  // Counts the CPU time of a jail that has just been cleared.
  void add_usage(const sandbox::InitReport& cleared) {
    if (last_report) last_report->cpu_ms += cleared.cpu_ms;
  }
};

// With the remedy for whatever on this host stands in a jail's way.
[[nodiscard]] journal::Ending refusal(const std::string& failure, bool privileged);

[[nodiscard]] journal::Ending ending_by_status(int wait_status);

[[nodiscard]] journal::Ending conclude(const Result<CommandResult>& result,
                                       const Result<sandbox::CgroupUsage>& usage,
                                       const policy::Policy& policy, const sandbox::CommandSpec& command,
                                       bool privileged);

void fail_for_refusals(journal::Ending& ending, std::uint64_t refusals,
                       const policy::Setting<bool>& is_wanted);

}  // namespace licol
