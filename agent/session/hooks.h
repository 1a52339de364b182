// Claude Code's command hooks. They run in a jail of their own, where no tool can reach them.
#pragma once

#include "agent/session/live_conversation.h"
#include "agent/session/tool_runner.h"

namespace licol::session {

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
  Hooks(const policy::AgentSettings& settings, std::string run_id, journal::DecisionLog& decisions,
        ToolRunner& tool_runner, LiveConversation& lead)
      : settings_(settings),
        run_id_(std::move(run_id)),
        decisions_(decisions),
        tool_runner_(tool_runner),
        lead_(lead) {}

  // A matcher may name any of `subjects`.
  Result<HookRuling> fire(const std::string& event, const std::vector<std::string>& subjects,
                          Json input) const;

  // `input` has the event's other fields.
  Result<HookRuling> fire_for_call(const std::string& event, const Block& call, const Json& arguments,
                                   Json input) const;

 private:
  [[nodiscard]] JobResult run(const policy::Hook& hook, const Json& input) const;
  Result<> take_answer(const policy::Hook& hook, const JobResult& outcome, const std::string& target,
                       HookRuling& ruling) const;

  const policy::AgentSettings& settings_;
  std::string run_id_;
  journal::DecisionLog& decisions_;
  ToolRunner& tool_runner_;
  LiveConversation& lead_;
};

}  // namespace licol::session
