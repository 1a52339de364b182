#include "supervisor/run/furnish.h"

#include "policy/agent.h"
#include "policy/decide.h"
#include "sandbox/os/text.h"
#include "supervisor/network/clients.h"
#include "supervisor/view/system.h"

namespace licol {

Variables variables_inside(const policy::Policy& policy, const Session& session, const network::Keys& keys) {
  Variables variables = jail_variables(policy, session.variables);
  const std::string name = view::name_inside(session.account);
  for (const auto& [key, value] : Variables{{"HOME", view::kJailHome}, {"USER", name}, {"LOGNAME", name}}) {
    if (!policy.environment.set.contains(key)) variables[key] = value;
  }
  variables.emplace("PATH", "/usr/local/bin:/usr/bin:/bin");
  // The agent's socket is of no use to ssh without its name.
  const std::string agent = value_of(session.variables, "SSH_AUTH_SOCK");
  const auto is_agent = [&](const policy::PathGrant& socket) { return socket.value == agent; };
  if (std::ranges::any_of(policy.files.sockets, is_agent)) variables.emplace("SSH_AUTH_SOCK", agent);
  for (auto& [key, value] : variables) network::put_stand_ins(value, keys);
  for (const auto& [key, held] : keys) variables[key] = held.stand_in;
  return variables;
}

Result<Variables> Furnisher::furnish(Cell& cell, Furniture furniture, sandbox::Duty duty) const {
  auto [layout, variables, network, keys, named_server, logins] = std::move(furniture);
  gateway::Config config{.network = network,
                         .logins = logins,
                         .can_ask = can_ask,
                         .named_server = named_server.value_or(model_server_of(policy))};
  if (duty == sandbox::Duty::calls) {
    for (const policy::PlanStep& step : policy.plan) config.hosts_of_steps.push_back(step.net);
  }
  const bool names_hosts = !network_of_any_step(config).allow.empty() || !network.host_ports.empty();
  cell.gateway = TRY(network::GatewayLink::create(std::move(config), keys, host));
  if (const auto& files = cell.gateway->trust_files()) network::add_trust_files(*files, layout, variables);
  if (names_hosts) network::add_ssh_settings(layout);

  variables["PWD"] = plan.start_folder;
  cell.spec = {
      .view = plan.view, .hostname = view::kHostname, .command = {.folder = plan.start_folder}, .duty = duty};
  cell.spec.view.mounts = layout.mounts();
  for (const auto& [name, value] : variables)
    cell.spec.command.environment.push_back(fmt::format("{}={}", name, value));
  if (policy.limits.time) cell.spec.command.time_limit_ms = policy.limits.time->value.count();
  return std::move(variables);
}

}  // namespace licol
