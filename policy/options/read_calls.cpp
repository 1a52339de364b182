// Reads [calls], and the keys of [agent] on MCP servers and sub-agents.

#include "policy/commands/call_rules.h"
#include "policy/network/net_syntax.h"
#include "policy/options/value_reader.h"
#include "policy/syntax/text.h"

namespace licol::policy {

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
