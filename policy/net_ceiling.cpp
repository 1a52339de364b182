// The ceiling's bounds on [network].
#include <algorithm>

#include "policy/ceiling.h"
#include "policy/net_syntax.h"

namespace licol::policy {
namespace {

using Written = Setting<std::string>;

template <typename Covers>
Result<void> bound_list(const Layer& ceiling, const Network& network, const std::string& key,
                        std::vector<Written> Network::*list, const Covers& covers) {
  if (!ceiling.written.contains(key)) return {};
  const std::vector<Written>& bound = ceiling.network.*list;
  for (const Written& entry : network.*list) {
    if (std::none_of(bound.begin(), bound.end(), [&](const Written& outer) { return covers(outer, entry); }))
      return past_ceiling(entry.value, entry.origin, key, ceiling.written);
  }
  return {};
}

Result<void> bound_lists(const Layer& ceiling, const Network& network) {
  const auto rule_covers = [](const Written& outer, const Written& inner) {
    return parse_net_rule(outer)->covers(*parse_net_rule(inner));
  };
  const auto is_same_port = [](const Written& outer, const Written& inner) {
    return parse_port_pair(outer)->on_host == parse_port_pair(inner)->on_host;
  };
  const auto is_same_file = [](const Written& outer, const Written& inner) {
    return outer.value == inner.value;
  };
  for (const Result<void>& within :
       {bound_list(ceiling, network, "network.allow", &Network::allow, rule_covers),
        bound_list(ceiling, network, "network.host_ports", &Network::host_ports, is_same_port),
        bound_list(ceiling, network, "network.publish", &Network::publish, is_same_port),
        bound_list(ceiling, network, "network.ca_files", &Network::ca_files, is_same_file)}) {
    if (!within) return within;
  }
  return {};
}

}  // namespace

Result<void> bound_own_hosts(const Layer& ceiling, const std::string& key,
                             const std::vector<Written>& hosts) {
  for (const Written& entry : hosts) {
    const NetRule rule = parse_net_rule(entry).value();
    const auto is_its_port = [&](const Written& port) { return parse_port_pair(port)->on_host == rule.port; };
    const auto covers_it = [&](const Written& outer) { return parse_net_rule(outer)->covers(rule); };
    const bool is_local = is_loopback(rule.host);
    const std::string bounding = is_local ? "network.host_ports" : key;
    const bool is_within =
        is_local ? std::ranges::any_of(ceiling.network.host_ports, is_its_port)
                 : std::ranges::any_of(key == "agent.allow" ? ceiling.agent.allow : ceiling.network.allow,
                                       covers_it);
    if (!is_within && ceiling.written.contains(bounding))
      return past_ceiling(entry.value, entry.origin, bounding, ceiling.written);
  }
  return {};
}

// Without a bound of its own, the agent jail is no way round the one on the network.
Result<void> bound_agent(const Layer& ceiling, Agent& agent) {
  const std::string key = ceiling.written.contains("agent.allow") ? "agent.allow" : "network.allow";
  std::erase_if(agent.allow, [&](const Written& entry) {
    return entry.origin.author == Author::stock && !bound_own_hosts(ceiling, key, {entry});
  });
  return bound_own_hosts(ceiling, key, agent.allow);
}

Result<void> bound_network(const Layer& ceiling, Network& network) {
  const Network& bound = ceiling.network;
  if (auto within = bound_lists(ceiling, network); !within) return within;
  for (const auto& [name, address] : network.hosts) {
    const auto pin = bound.hosts.find(name);
    const bool is_listed = pin != bound.hosts.end() && pin->second.value == address.value;
    if (!is_listed && ceiling.written.contains("network.hosts"))
      return past_ceiling(name, address.origin, "network.hosts", ceiling.written);
  }
  if (bound.proxy && network.proxy && network.proxy->value != bound.proxy->value)
    return past_ceiling("proxy", network.proxy->origin, "network.proxy", ceiling.written);
  if (bound.proxy) network.proxy = bound.proxy;
  // A bound on the hosts would be none if the default let the others through.
  const char* key = ceiling.written.contains("network.default") ? "network.default" : "network.allow";
  if (ceiling.written.contains(key) && network.otherwise.value > bound.otherwise.value) {
    if (network.otherwise.origin.author != Author::stock)
      return past_ceiling("network.default", network.otherwise.origin, key, ceiling.written);
    network.otherwise = {bound.otherwise.value, ceiling.written.at(key)};
  }
  // A project's questions open only a denial that is its own.
  if (ceiling.written.contains(key) && bound.otherwise.value == Verdict::deny &&
      network.otherwise.origin.author == Author::project)
    network.otherwise.origin = ceiling.written.at(key);
  if (ceiling.written.contains("network.allow"))
    network.bound = {bound.allow, ceiling.written.at("network.allow")};
  network.deny.insert(network.deny.end(), bound.deny.begin(), bound.deny.end());
  network.ask.insert(network.ask.end(), bound.ask.begin(), bound.ask.end());
  return {};
}

}  // namespace licol::policy
