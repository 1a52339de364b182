// Takes the model's calls from its words to their results: checks, questions, the jail, and the breaker.
#pragma once

#include "supervisor/conductor/budget.h"
#include "supervisor/conductor/dialogue.h"
#include "supervisor/conductor/workshop.h"

namespace licol::conductor {

class Toolbox {
 public:
  Toolbox(Staff& staff, Workshop& workshop, Dialogue& dialogue, Budget& budget);

  [[nodiscard]] const Json& tools() const { return tools_; }
  // After a halt, some may still be open.
  [[nodiscard]] Result<> run_open_calls();
  // Whether a call that can change files has run since this was last asked.
  [[nodiscard]] bool take_has_acted() { return has_acted_.exchange(false); }

 private:
  void run_side_by_side(std::span<const Block> calls);
  void run_one(const Block& call);
  [[nodiscard]] Job job_for(const std::string& tool, const Json& arguments) const;
  [[nodiscard]] std::optional<journal::Decision> question_about_command(
      const std::string& line, const policy::commands::TypedRuling& typed) const;
  void explain_mask(const Json& arguments, Outcome& outcome) const;
  void conclude(const Block& call, const Json& arguments, const Outcome& outcome);
  [[nodiscard]] bool may_go_on();

  Staff& staff_;
  const policy::Loop& loop_;
  Workshop& workshop_;
  Dialogue& dialogue_;
  Json tools_;
  std::optional<policy::commands::Rules>
      asking_rules_;  // As if commands.default were "ask", if the mode says so.
  std::atomic<bool> has_acted_ = false;

  std::mutex mutex_;  // For all below.
  Budget& budget_;
  Result<> state_;
  std::set<std::size_t> failed_commands_;  // By their hashes.
};

}  // namespace licol::conductor
