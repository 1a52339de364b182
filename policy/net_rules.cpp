#include "policy/net_rules.h"

#include <algorithm>
#include <functional>

#include "policy/text.h"
#include "policy/wildcard.h"

namespace licol::policy {
namespace {

bool path_matches(const std::string& pattern, const std::string& path) {
  // To people, /v1/** names /v1 too.
  const bool is_the_folder = pattern.ends_with("/**") && wildcard_match(pattern, path + "/x");
  return pattern.empty() || is_the_folder || wildcard_match(pattern, path);
}

std::string loosely(std::string_view path) {
  if (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  return lower_case(path);
}

// A rule that allows must hold however the server reads the path, and any other if it might.
bool names_path(const NetRule& rule, Verdict verdict, const UrlPath& path) {
  const std::string decoded = decode_escapes(rule.path);
  if (verdict == Verdict::allow)
    return path_matches(rule.path, path.normal) && path_matches(decoded, path.lenient);
  return path_matches(loosely(rule.path), loosely(path.normal)) ||
         path_matches(loosely(decoded), loosely(path.lenient));
}

}  // namespace

NetRules::NetRules(const Network& network) : otherwise_(network.otherwise), pins_(network.hosts) {
  for (const auto& [verdict, list] :
       {std::pair(Verdict::deny, &network.deny), std::pair(Verdict::ask, &network.ask),
        std::pair(Verdict::allow, &network.allow)}) {
    std::vector<NetRule>& rules = rules_[verdict];
    for (const auto& written : *list) rules.push_back(parse_net_rule(written).value());
  }
}

// A refusal of a whole host also holds on the ports that an allow spells out.
bool NetRules::binds(const NetRule& rule, Verdict verdict, const Endpoint& endpoint) const {
  if (rule.names(endpoint)) return true;
  if (verdict == Verdict::allow || rule.port != 0 || rule.is_for_requests() ||
      !rule.names_host(endpoint.host))
    return false;
  const std::vector<NetRule>& allows = rules_.at(Verdict::allow);
  return verdict == Verdict::deny || std::any_of(allows.begin(), allows.end(),
                                                 [&](const NetRule& allow) { return allow.names(endpoint); });
}

template <typename Names>
Decision NetRules::judge(const Endpoint& endpoint, const Names& names) const {
  for (const auto& [verdict, rules] : rules_) {
    for (const NetRule& rule : rules) {
      if (binds(rule, verdict, endpoint) && names(rule, verdict))
        return {verdict, rule.written.value, rule.written.origin};
    }
  }
  const auto pin = pins_.find(endpoint.host);
  const auto known = class_of_address(pin == pins_.end() ? endpoint.host : pin->second.value);
  if (!endpoint.is_on_web_port() || known.value_or(AddressClass::everyones) != AddressClass::everyones)
    return {Verdict::deny, "network.allow"};
  return {otherwise_.value, "network.default", otherwise_.origin};
}

Passage NetRules::judge_connection(const Endpoint& endpoint) const {
  const auto is_whole = [](const NetRule& rule, Verdict /*verdict*/) { return !rule.is_for_requests(); };
  Passage passage{judge(endpoint, [&](const NetRule& rule, Verdict verdict) {
    return verdict == Verdict::allow || is_whole(rule, verdict);
  })};
  passage.checks_requests = judge(endpoint, is_whole).verdict != Verdict::allow;
  passage.names_address = pins_.contains(endpoint.host);
  for (const auto& [verdict, rules] : rules_) {
    for (const NetRule& rule : rules) {
      if (!rule.names(endpoint)) continue;
      if (verdict != Verdict::allow) {
        passage.checks_requests = true;
      } else {
        passage.names_port = passage.names_port || rule.spells_port;
        passage.names_address = passage.names_address || class_of_address(rule.host).has_value();
      }
    }
  }
  return passage;
}

Decision NetRules::judge_host(const std::string& host) const {
  for (const std::uint16_t port : ports()) {
    Decision decision = judge_connection({host, port});
    if (decision.verdict == Verdict::allow) return decision;
  }
  return judge_connection({host, 443});
}

Decision NetRules::judge_request(const Endpoint& endpoint, std::string_view method,
                                 const UrlPath& path) const {
  return judge(endpoint, [&](const NetRule& rule, Verdict verdict) {
    return rule.names_method(method) && names_path(rule, verdict, path);
  });
}

const NetRule* NetRules::denial_of(const Endpoint& address) const {
  for (const NetRule& rule : rules_.at(Verdict::deny)) {
    if (rule.host == address.host && binds(rule, Verdict::deny, address) && !rule.is_for_requests())
      return &rule;
  }
  return nullptr;
}

std::set<std::uint16_t> NetRules::ports() const {
  std::set<std::uint16_t> ports;
  if (otherwise_.value == Verdict::allow) ports = {80, 443};
  for (const NetRule& rule : rules_.at(Verdict::allow)) {
    if (rule.port == 0) ports.insert({80, 443});
    if (rule.port != 0) ports.insert(rule.port);
  }
  return ports;
}

bool NetRules::has_request_rules() const {
  return std::any_of(rules_.begin(), rules_.end(), [](const auto& list) {
    return std::any_of(list.second.begin(), list.second.end(), std::mem_fn(&NetRule::is_for_requests));
  });
}

}  // namespace licol::policy
