#include "supervisor/run/furnish.h"

#include "policy/agent.h"
#include "policy/decide.h"
#include "sandbox/os/text.h"
#include "supervisor/network/clients.h"
#include "supervisor/view/home.h"
#include "supervisor/view/system.h"

namespace licol {

Variables variables_inside(const RunSpec& spec, const network::Keys& keys) {
  const policy::Policy& policy = spec.policy;
  Variables variables = jail_variables(policy, spec.host_variables);
  const std::string name = view::name_inside(spec.account);
  for (const auto& [key, value] : Variables{{"HOME", view::kJailHome}, {"USER", name}, {"LOGNAME", name}}) {
    if (!policy.environment.set.contains(key)) variables[key] = value;
  }
  variables.emplace("PATH", "/usr/local/bin:/usr/bin:/bin");
  // The agent's socket is of no use to ssh without its name.
  const std::string agent = value_of(spec.host_variables, "SSH_AUTH_SOCK");
  const auto is_agent = [&](const policy::PathGrant& socket) { return socket.value == agent; };
  if (std::ranges::any_of(policy.files.sockets, is_agent)) variables.emplace("SSH_AUTH_SOCK", agent);
  for (auto& [key, value] : variables) network::put_stand_ins(value, keys);
  for (const auto& [key, held] : keys) variables[key] = held.stand_in;
  return variables;
}

Result<Variables> Furnisher::furnish(Cell& cell, Furniture furniture, sandbox::Duty duty) const {
  const policy::Policy& policy = spec_.policy;
  auto [layout, variables, network, keys, named_server, logins] = std::move(furniture);
  gateway::Config config{.network = network,
                         .logins = logins,
                         .can_ask = can_ask_,
                         .named_server = named_server.value_or(model_server_of(policy))};
  if (duty == sandbox::Duty::calls) {
    for (const policy::PlanStep& step : policy.plan) config.hosts_of_steps.push_back(step.net);
  }
  const bool names_hosts = !network_of_any_step(config).allow.empty() || !network.host_ports.empty();
  cell.gateway = TRY(network::GatewayLink::create(std::move(config), keys, spec_.host_variables));
  if (const auto& files = cell.gateway->trust_files())
    network::add_trust_files(*files, layout, variables, notify_);
  if (names_hosts) network::add_ssh_settings(layout);

  variables["PWD"] = plan_.start_folder;
  cell.spec = {.view = plan_.view,
               .hostname = view::kHostname,
               .command = {.folder = plan_.start_folder},
               .duty = duty};
  cell.spec.view.mounts = layout.mounts();
  for (const auto& [name, value] : variables)
    cell.spec.command.environment.push_back(fmt::format("{}={}", name, value));
  if (policy.limits.time) cell.spec.command.time_limit_ms = policy.limits.time->value.count();
  return std::move(variables);
}

Result<> Furnisher::furnish_with_fresh_home(Cell& cell, Furniture furniture,
                                            const std::vector<std::string>& linked) const {
  std::vector<std::string> links = plan_.installations;
  links.insert(links.end(), linked.begin(), linked.end());
  view::add_fresh_home(furniture.layout, spec_.account, links);
  furniture.network.publish.clear();
  TRY(furnish(cell, std::move(furniture), sandbox::Duty::calls));
  return {};
}

}  // namespace licol
