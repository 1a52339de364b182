// [calls], and the keys of [agent] about servers and sub-agents.
#include <fmt/core.h>

#include "policy/net_syntax.h"
#include "policy/setup/setup.h"
#include "policy/text.h"
#include "policy/value_reader.h"
#include "policy/wildcard.h"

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

Result<> ValueReader::read(const CallsKey& key, const Node& node, Strings& rules) const {
  TRY(read_strings(key, node, rules));
  for (const auto& [rule, origin] : rules) {
    if (!is_call_rule(rule))
      return refuse(origin, excerpt(rule) + " names no call",
                    "write it like mcp__SERVER__TOOL, mcp__SERVER, Agent(NAME) or Skill(NAME)");
  }
  return {};
}

Result<> ValueReader::read(const ServerHostsKey& key, const Node& node,
                           std::map<std::string, Strings>& hosts) const {
  TRY(expect(key, node, {Node::Type::table}, R"({ SERVER = ["example.org"] })"));
  for (const Node& server : node.children) {
    const Key named{"agent.server_hosts", server.key};
    TRY(read(RefuseKey{named}, server, hosts[server.key]));
    // A port of the loopback is the host's here. All else is as in any allow list.
    Node others = server;
    std::erase_if(others.children, [](const Node& entry) {
      const NetRule rule = parse_net_rule({entry.text}).value();
      return is_loopback(rule.host) && rule.spells_port;
    });
    Strings unused;
    TRY(read(AllowKey{named}, others, unused));
  }
  return {};
}

Result<> ValueReader::read(const ModelsKey& key, const Node& node,
                           std::map<std::string, Setting<std::string>>& models) const {
  TRY(expect(key, node, {Node::Type::table}, R"({ haiku = "MODEL" })"));
  for (const Node& alias : node.children) {
    Limit<std::string> model;
    TRY(read(WordKey{{"agent", "model"}, ""}, alias, model));
    models[alias.key] = model.value();
  }
  return {};
}

}  // namespace licol::policy
