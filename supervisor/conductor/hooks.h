// Claude Code's command hooks. They run in a jail of their own, where no tool can reach them.
#pragma once

#include "supervisor/conductor/dialogue.h"
#include "supervisor/conductor/workshop.h"

namespace licol::conductor {

// What all hooks of one event have said.
struct HookRuling {
  std::optional<journal::Decision> block;  // Its reason is for the model.
  bool is_broken = false;                  // It blocks for lack of an answer.
  std::optional<journal::Decision> question;
  bool allows = false;
  std::optional<Json> arguments;  // In place of the call's.
  std::optional<Json> response;   // In place of the call's result.
  std::string context;            // For the model.
};

// For many threads. Each fails if a hook has said that the work must end.
class Hooks {
 public:
  Hooks(Staff& staff, Workshop& workshop, Dialogue& lead) : staff_(staff), workshop_(workshop), lead_(lead) {}

  // A matcher may name any of `subjects`.
  [[nodiscard]] Result<HookRuling> fire(const std::string& event, const std::vector<std::string>& subjects,
                                        Json input) const;

  // `input` has the event's other fields.
  [[nodiscard]] Result<HookRuling> fire_for_call(const std::string& event, const Block& call,
                                                 const Json& arguments, Json input) const;

 private:
  [[nodiscard]] Outcome run(const policy::Hook& hook, const Json& input) const;
  [[nodiscard]] Result<> heed(const policy::Hook& hook, const Outcome& outcome, const std::string& target,
                              HookRuling& ruling) const;

  Staff& staff_;
  Workshop& workshop_;
  Dialogue& lead_;
};

}  // namespace licol::conductor
