#include "policy/commands/call_rules.h"

#include <algorithm>

#include "policy/syntax/text.h"
#include "policy/syntax/wildcard.h"

namespace licol::policy {
namespace {

// A rule for a server, or for all sub-agents or skills, names each of them.
bool names_call(const std::string& rule, const std::string& call) {
  return wildcard_match(rule, call) || wildcard_match(rule + "__*", call) ||
         wildcard_match(rule + "(*)", call);
}

const Setting<std::string>* first_to_name(const std::vector<Setting<std::string>>& rules,
                                          const std::string& call) {
  const auto found =
      std::ranges::find_if(rules, [&](const auto& rule) { return names_call(rule.value, call); });
  return found == rules.end() ? nullptr : &*found;
}

}  // namespace

bool is_call_rule(std::string_view rule) {
  if (rule.starts_with("mcp__") || rule.find('(') == std::string_view::npos)
    return is_word(rule, "_-*") && (rule.starts_with("mcp__") || rule == "Agent" || rule == "Skill" ||
                                    rule.find('*') != std::string_view::npos);
  return (rule.starts_with("Agent(") || rule.starts_with("Skill(")) && rule.ends_with(')') &&
         is_word(rule.substr(6, rule.size() - 7), "_-.:*");
}

std::optional<CallRuling> judge_call(const CallRules& rules, const std::string& call) {
  if (const auto* rule = first_to_name(rules.deny, call)) return CallRuling{Verdict::deny, *rule};
  if (rules.bound && first_to_name(rules.bound->value, call) == nullptr)
    return CallRuling{Verdict::deny, {"calls.allow", rules.bound->origin}};
  if (const auto* rule = first_to_name(rules.ask, call)) return CallRuling{Verdict::ask, *rule};
  if (const auto* rule = first_to_name(rules.allow, call)) return CallRuling{Verdict::allow, *rule};
  return std::nullopt;
}

}  // namespace licol::policy
