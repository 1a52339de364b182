// Turns one of the model's calls into a job, and settles what has to be asked before it runs.
#pragma once

#include "agent/session/hooks.h"
#include "agent/session/mcp_servers.h"
#include "agent/session/skill_library.h"

namespace licol::session {

class CallAuthorizer {
 public:
  CallAuthorizer(const policy::Policy& policy, journal::DecisionLog& decisions, const ToolRunner& tool_runner,
                 const McpServers& servers, const SkillLibrary& library, JailRole role);

  // With the question that the rules, the mode and the hooks leave. Fails with the refusal, for the model.
  Result<ToolJob> authorized_job(const Block& call, const Json& arguments, const HookRuling& hooked) const;
  // Whether the mode asks about commands.
  [[nodiscard]] bool asks() const { return asking_rules_.has_value(); }

 private:
  [[nodiscard]] ToolJob job_for(const std::string& tool, const Json& arguments) const;
  [[nodiscard]] std::optional<journal::Decision> question_about_command(
      const std::string& line, const policy::commands::LineRuling& typed) const;

  const policy::Policy& policy_;
  journal::DecisionLog& decisions_;
  const policy::LoopSettings& loop_;
  const ToolRunner& tool_runner_;
  const McpServers& servers_;
  const SkillLibrary& library_;
  JailRole role_;
  // As if commands.default were "ask", if the mode says so.
  std::optional<policy::commands::Rules> asking_rules_;
};

}  // namespace licol::session
