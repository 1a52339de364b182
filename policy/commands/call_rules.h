// The rules on the model's calls of MCP tools, sub-agents and skills. Everything here is pure.
#pragma once

#include "policy/model/policy.h"

namespace licol::policy {

struct CallRuling {
  Verdict verdict;
  Setting<std::string> rule;
};
// `call` is mcp__SERVER__TOOL, Agent(NAME) or Skill(NAME). Nothing if no rule names it.
[[nodiscard]] std::optional<CallRuling> judge_call(const CallRules& rules, const std::string& call);
[[nodiscard]] bool is_call_rule(std::string_view rule);

}  // namespace licol::policy
