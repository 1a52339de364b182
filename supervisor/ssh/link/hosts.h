// What the user's own ssh knows of a host that the policy names.
#pragma once

#include <string>
#include <vector>

#include "policy/model/policy.h"
#include "policy/network/host_name.h"
#include "supervisor/host/account.h"
#include "supervisor/host/host_program.h"

namespace licol::ssh {

struct Host {
  policy::Setting<std::string> written;
  std::string alias;
  policy::Endpoint server;
  std::string user;
  std::vector<std::string> keys;  // Each is a type, a space and Base64.

  [[nodiscard]] bool has_key(const std::string& digest) const;
  // What ssh has said.
  void serialize(auto& archive) { archive(alias, server.host, server.port, user, keys); }
};

// Runs ssh and ssh-keygen on the host. A failure names the remedy.
Result<Host> find_host(const policy::Setting<std::string>& written, const Account& account,
                       const Variables& host, const IsWritable& is_writable);

// For the jail's ssh, which finds the second at `known_hosts`.
[[nodiscard]] std::string config_for(const std::vector<Host>& hosts, const std::string& known_hosts);
[[nodiscard]] std::string known_hosts_for(const std::vector<Host>& hosts);

// Opens its port in `network`, unless that is past the policy's ceiling.
Result<> add_to_network(const Host& host, const policy::Policy& policy, policy::Network& network);

}  // namespace licol::ssh
