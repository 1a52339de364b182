#include "supervisor/run/carried_network.h"

#include <fcntl.h>

#include "policy/network/net_rules.h"
#include "policy/network/net_syntax.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/host/host_program.h"
#include "supervisor/network/gateway_link.h"

namespace licol {

void trust_users_authorities(const view::ViewPlan& plan, const Variables& host, policy::Policy& policy,
                             Variables& variables) {
  constexpr std::size_t kLargestBundle = 16 << 20;
  const IsWritable is_writable = [&](const std::string& real) {
    return is_within(real, policy.workspace) || plan.layout.is_writable(real);
  };
  for (const std::string& path : std::set(plan.setup.ca_files.begin(), plan.setup.ca_files.end())) {
    if (is_in_a_jails_reach(path, is_writable)) continue;
    if (network::is_system_bundle(path)) {
      for (const auto& name : policy.setup.certificates) {
        if (value_of(host, name.value) == path) variables.emplace(name.value, path);
      }
    } else if (!policy.bounds.origins.contains("network.ca_files") &&
               contains(read_file(AT_FDCWD, path, kLargestBundle).value_or(""),
                        "-----BEGIN CERTIFICATE-----")) {
      policy.network.ca_files.push_back({path, {"setup.certificates"}});
    }
  }
}

void ask_before_writing_to_registries(const view::ViewPlan& plan, policy::Policy& policy) {
  policy::Network& network = policy.network;
  std::map<std::string, policy::Endpoint> registries;
  for (const auto& [name, key] : plan.setup.logins) {
    const auto host = policy::parse_key_host(key.hosts.front());
    if (!host) continue;
    const policy::Endpoint server{host->rule.host, host->rule.port};
    registries[server.is_on_web_port() ? server.host : server.text()] = server;
  }
  if (registries.empty()) return;
  const policy::Origin origin{"stock:setup"};
  const policy::NetRules before(network);
  for (const auto& [host, server] : registries) {
    for (const char* method : {"POST", "PUT", "PATCH", "DELETE"}) {
      const std::string rule = fmt::format("{} {}", method, host);
      const auto lifts_it = [&](const auto& lifted) { return lifted.value == "*" || lifted.value == rule; };
      if (std::ranges::none_of(network.lift, lifts_it)) network.ask.push_back({rule, origin});
    }
    // An answer given in advance would open the host.
    if (before.judge_request(server, "POST", {"/", "/"}).verdict != policy::Verdict::allow) continue;
    for (const auto& path : policy.setup.reading_posts) {
      const policy::Setting<std::string> answer{fmt::format("POST {}{}", host, path.value), path.origin};
      if (policy::parse_net_rule(answer)) network.approved.push_back(answer);
    }
  }
}

}  // namespace licol
