// Holds the typed command, and then each program that the jail starts, against the command rules.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "policy/commands/rules.h"
#include "sandbox/broker/exec_handler.h"
#include "supervisor/approvals/approval_queue.h"
#include "supervisor/journal/record/step_tracker.h"

namespace licol::enforce {

class ExecPolicy final : public sandbox::ExecHandler {
 public:
  ExecPolicy(const policy::commands::Rules& rules, approvals::ApprovalQueue& approval_queue,
             journal::DecisionLog& decisions, journal::StepTracker& step_tracker)
      : rules_(rules), approval_queue_(approval_queue), decisions_(decisions), step_tracker_(step_tracker) {}

  // Before the line runs. Returns the refusal, if there is one. `await` returns once its flag is set.
  using Await = std::function<void(const std::atomic<bool>& is_answered)>;
  [[nodiscard]] std::optional<journal::Decision> clear_typed(const policy::commands::LineRuling& typed,
                                                             std::uint64_t step, const std::string& folder,
                                                             const Fd& asker, const Await& await);
  // For the programs of that step, in place of the run's rules. They must name no more programs.
  void use_rules(std::uint64_t step, std::shared_ptr<const policy::commands::Rules> rules);
  // An answer that no process of the step has used is not kept for another.
  void end_step(std::uint64_t step);

  [[nodiscard]] sandbox::ExecInterest interest_with(const std::string& program) override;
  [[nodiscard]] sandbox::ExecVerdict admit(sandbox::Caller& caller,
                                           const sandbox::ExecRequest& execution) override;

  [[nodiscard]] bool keeps_waiting(pid_t thread) override;

  // Whether this process, or one above it, is a command that a stock rule asked about and that was agreed to.
  [[nodiscard]] bool is_within_stock_approval(pid_t process);

 private:
  using Ruling = policy::commands::CommandRuling;

  // What one process was told about one command. It lasts as long as the process, since that may try the
  // next folder of PATH, or hand the command on to an interpreter or a child.
  struct ExecCase {
    Ruling ruling;
    pid_t process = 0;  // 0 for an answer to the typed line that no process has used yet.
    Fd handle;
    sandbox::ExecVerdict exec_verdict = sandbox::ExecVerdict::undecided;
    std::string unsaid;  // The explanation.
    journal::Actor actor;
  };

  [[nodiscard]] std::vector<Ruling> rulings_on(const sandbox::ExecRequest& execution, std::uint64_t step);
  [[nodiscard]] std::shared_ptr<ExecCase> known_case(const Ruling& ruling, const std::vector<pid_t>& lineage,
                                                     std::uint64_t step);
  [[nodiscard]] std::shared_ptr<ExecCase> open_case(const Ruling& ruling, pid_t process,
                                                    const journal::Actor& actor);
  void close_case(ExecCase& open, const std::optional<journal::Decision>& refusal);
  void forget_ended();

  const policy::commands::Rules& rules_;
  approvals::ApprovalQueue& approval_queue_;
  journal::DecisionLog& decisions_;
  journal::StepTracker& step_tracker_;

  std::mutex mutex_;                                    // For all below, and what they hold.
  std::map<pid_t, std::shared_ptr<ExecCase>> waiting_;  // By thread.
  std::unordered_map<std::string, sandbox::ExecInterest> interests_;
  std::list<std::shared_ptr<ExecCase>> cases_;
  std::map<std::uint64_t, policy::commands::ExecTimeRules> exec_time_rules_by_step_;
  std::map<std::uint64_t, std::shared_ptr<const policy::commands::Rules>> rules_by_step_;
  policy::commands::ExecTimeRules exec_time_rules_;  // By any.
};

}  // namespace licol::enforce
