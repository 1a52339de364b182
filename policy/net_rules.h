// The policy's answers about the network. Everything here is pure.
#pragma once

#include <set>

#include "policy/decide.h"
#include "policy/net_syntax.h"
#include "policy/url_path.h"

namespace licol::policy {

struct Passage : Decision {
  bool checks_requests = false;  // Then `judge_request` has the last word.
  bool names_port = false;       // A rule spells this port out, so it may carry any protocol.
  bool names_address = false;    // The address is pinned or spelled out, so it may be of any class.
};

// Deny beats ask, and ask beats allow. What no rule names gets the default, on ports 80 and 443.
class NetRules {
 public:
  // Entries that do not parse were refused when the policy was loaded.
  explicit NetRules(const Network& network);

  // Allows if any port of the host may be allowed.
  [[nodiscard]] Decision judge_host(const std::string& host) const;
  [[nodiscard]] Passage judge_connection(const Endpoint& endpoint) const;
  [[nodiscard]] Decision judge_request(const Endpoint& endpoint, std::string_view method,
                                       const UrlPath& path) const;
  // For the address that an allowed name has led to: the rule that denies it, or null.
  [[nodiscard]] const NetRule* denial_of(const Endpoint& address) const;

  // Each port that any connection may be allowed on.
  [[nodiscard]] std::set<std::uint16_t> ports() const;
  [[nodiscard]] bool has_request_rules() const;

 private:
  [[nodiscard]] bool binds(const NetRule& rule, Verdict verdict, const Endpoint& endpoint) const;
  template <typename Names>
  [[nodiscard]] Decision judge(const Endpoint& endpoint, const Names& names) const;

  Setting<Verdict> otherwise_;
  std::map<Verdict, std::vector<NetRule>> rules_;
  std::map<std::string, Setting<std::string>> pins_;
};

}  // namespace licol::policy
