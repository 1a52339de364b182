// Holds the typed command, and then each program that the jail starts, against the command rules.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "policy/commands/rules.h"
#include "sandbox/broker/usher.h"
#include "supervisor/approvals/desk.h"
#include "supervisor/journal/roster.h"

namespace licol::guard {

class Usher final : public sandbox::Usher {
 public:
  Usher(const policy::commands::Rules& rules, approvals::Desk& desk, journal::DecisionLog& decisions,
        journal::Roster& roster)
      : rules_(rules), desk_(desk), decisions_(decisions), roster_(roster) {}

  // Before the line runs. Returns the refusal, if there is one. `await` returns once its flag is set.
  using Await = std::function<void(const std::atomic<bool>& is_answered)>;
  [[nodiscard]] std::optional<journal::Decision> clear_typed(const policy::commands::TypedRuling& typed,
                                                             std::uint64_t step, const std::string& folder,
                                                             const Fd& asker, const Await& await);
  // For the programs of that step, in place of the run's rules. They must name no more programs.
  void use_rules(std::uint64_t step, std::shared_ptr<const policy::commands::Rules> rules);
  // An answer that no process of the step has used is not kept for another.
  void end_step(std::uint64_t step);

  [[nodiscard]] sandbox::Concern concern_with(const std::string& program) override;
  [[nodiscard]] sandbox::Admission admit(sandbox::Caller& caller,
                                         const sandbox::Execution& execution) override;

  [[nodiscard]] bool keeps_waiting(pid_t thread) override;

  // Whether this process, or one above it, is a command that a stock rule asked about and that was agreed to.
  [[nodiscard]] bool is_within_stock_approval(pid_t process);

 private:
  using Ruling = policy::commands::Ruling;

  // What one process was told about one command. It lasts as long as the process, since that may try the
  // next folder of PATH, or hand the command on to an interpreter or a child.
  struct Case {
    Ruling ruling;
    pid_t process = 0;  // 0 for an answer to the typed line that no process has used yet.
    Fd handle;
    sandbox::Admission admission = sandbox::Admission::undecided;
    std::string unsaid;  // The explanation.
    journal::Actor actor;
  };

  [[nodiscard]] std::vector<Ruling> rulings_on(const sandbox::Execution& execution, std::uint64_t step);
  [[nodiscard]] std::shared_ptr<Case> known_case(const Ruling& ruling, const std::vector<pid_t>& lineage,
                                                 std::uint64_t step);
  [[nodiscard]] std::shared_ptr<Case> open_case(const Ruling& ruling, pid_t process,
                                                const journal::Actor& actor);
  void close_case(Case& open, const std::optional<journal::Decision>& refusal);
  void forget_ended();

  const policy::commands::Rules& rules_;
  approvals::Desk& desk_;
  journal::DecisionLog& decisions_;
  journal::Roster& roster_;

  std::mutex mutex_;                                // For all below, and what they hold.
  std::map<pid_t, std::shared_ptr<Case>> waiting_;  // By thread.
  std::unordered_map<std::string, sandbox::Concern> concerns_;
  std::list<std::shared_ptr<Case>> cases_;
  std::map<std::uint64_t, policy::commands::Deepened> deepened_by_step_;
  std::map<std::uint64_t, std::shared_ptr<const policy::commands::Rules>> rules_by_step_;
  policy::commands::Deepened deepened_;  // By any.
};

}  // namespace licol::guard
