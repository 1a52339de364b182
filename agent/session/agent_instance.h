// Gives the loop an order, and answers its requests until it rests.
#pragma once

#include "agent/session/recording.h"
#include "agent/session/tool_dispatcher.h"

namespace licol::session {

// The lead agent or a sub-agent: one conversation, with the tools and the budget that it has.
class AgentInstance {
 public:
  AgentInstance(Run& its_run, LiveConversation& its_conversation, ToolRunner& runner, Extensions& extensions,
                Budget its_budget, Json tools, JailRole role, Recording* replayed)
      : run(its_run),
        conversation(its_conversation),
        tool_runner(runner),
        budget(std::move(its_budget)),
        dispatcher(run, tool_runner, conversation, budget, extensions, std::move(tools), role),
        recording(replayed) {}

  // `source` is startup, resume or compact.
  Result<> start_session(const std::string& source);

  // Through the hooks. One that starts with a skill's name after a slash brings that skill in.
  Result<> submit_prompt(const std::string& prompt);
  [[nodiscard]] const Skill* skill_named_by(const std::string& prompt) const;

  // Until the model stops and the hooks agree. It is not asked unless the conversation awaits it.
  Result<> work();
  Result<> compact();

  Run& run;
  LiveConversation& conversation;
  ToolRunner& tool_runner;
  Budget budget;
  ToolDispatcher dispatcher;
  Recording* recording;  // If one takes the model's place.
};

}  // namespace licol::session
