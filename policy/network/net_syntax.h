// The values of [network] and [credentials], taken apart.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "policy/model/policy.h"
#include "policy/network/host_name.h"

namespace licol::policy {

// [METHOD] HOST[:PORT][/PATH]
struct NetRule {
  std::string method;        // Empty for any.
  std::string host;          // A normal name, or "*", "*.NAME" or "NAME.*".
  std::uint16_t port = 0;    // 0 for 80 and 443.
  std::string path;          // With wildcards. Empty for any.
  bool spells_port = false;  // A scheme sets the port without that.
  Setting<std::string> written;

  [[nodiscard]] bool is_for_requests() const { return !method.empty() || !path.empty(); }
  [[nodiscard]] bool names_host(std::string_view name) const;
  [[nodiscard]] bool names(const Endpoint& endpoint) const;
  [[nodiscard]] bool names_method(std::string_view name) const;
  // Whether it names all that `inner` does.
  [[nodiscard]] bool covers(const NetRule& inner) const;
};

Result<NetRule> parse_net_rule(const Setting<std::string>& written);

// Where a credential may go: HOST[:PORT] over TLS, or http://HOST[:PORT] without.
struct KeyHost {
  NetRule rule;  // Always has a port.
  bool is_plain = false;
};

Result<KeyHost> parse_key_host(const Setting<std::string>& written);

// Whether a rule of `allow` covers any host that the key may go to. Both have been checked already.
[[nodiscard]] bool reaches_key_host(const std::vector<Setting<std::string>>& allow,
                                    const Credential& credential);

// PORT or HOST_PORT:PORT
struct PortPair {
  std::uint16_t on_host = 0;
  std::uint16_t in_jail = 0;
};

Result<PortPair> parse_port_pair(const Setting<std::string>& written);

// [USER@]HOST[:PORT]. None of it can be taken for an option of ssh, or a pattern in its settings.
struct SshTarget {
  std::string user;        // Empty for the one that the user's settings give.
  std::string host;        // Or an alias.
  std::uint16_t port = 0;  // Likewise.
};
std::optional<SshTarget> parse_ssh_target(std::string_view text);

struct Proxy {
  Endpoint endpoint;
  std::string login;  // USER:PASSWORD, or empty.
};

// The error never quotes the text, which may hold a password.
Result<Proxy> parse_proxy(const Setting<std::string>& written);

}  // namespace licol::policy
