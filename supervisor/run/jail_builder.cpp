#include "supervisor/run/jail_builder.h"

#include "policy/files/grants.h"
#include "policy/network/agent_network.h"
#include "sandbox/os/text.h"
#include "supervisor/network/clients.h"
#include "supervisor/stage/store/mounts.h"
#include "supervisor/view/mount_points.h"
#include "supervisor/view/system.h"

namespace licol {

Variables variables_inside(const RunSpec& spec, const network::Keys& keys) {
  const policy::Policy& policy = spec.policy;
  Variables variables = jail_variables(policy, spec.host_variables);
  const std::string name = view::name_inside(spec.account);
  for (const auto& [key, value] : Variables{{"USER", name}, {"LOGNAME", name}}) {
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

Result<Variables> JailBuilder::configure(JailHandle& jail, JailConfig config, sandbox::JailKind kind) const {
  const policy::Policy& policy = spec_.policy;
  auto [layout, variables, network, keys, named_server, logins] = std::move(config);
  gateway::Config for_gateway{.network = network,
                              .logins = logins,
                              .can_ask = can_ask_,
                              .named_server = named_server.value_or(model_server_of(policy))};
  if (kind == sandbox::JailKind::calls) {
    for (const policy::PlanStep& step : policy.plan) for_gateway.hosts_of_steps.push_back(step.net);
  }
  jail.gateway = TRY(network::GatewayLink::create(std::move(for_gateway), keys, spec_.host_variables));
  if (const auto& files = jail.gateway->trust_files())
    network::add_trust_files(*files, layout, variables, notify_);
  if (const view::Mount* over = layout.mount_over(plan_.jail_home);
      over != nullptr && over->kind == view::MountKind::writable) {
    const view::Mount home = *over;
    if (home.source == plan_.home || home.is_overlay())
      jail.home_locks = TRY(view::add_layers(layout, home, plan_.layered));
    std::vector<Fd> locks = TRY(view::fill_home(layout, home));
    std::ranges::move(locks, std::back_inserter(jail.home_locks));
  }

  variables["PWD"] = plan_.start_folder;
  jail.spec = {.view = plan_.view,
               .hostname = view::kHostname,
               .command = {.folder = plan_.start_folder},
               .kind = kind};
  jail.spec.view.mounts = view::mounts_for_init(layout);
  if (spec_.stage && !plan_.has_pins(policy) && kind != sandbox::JailKind::harness)
    stage::write_natively_if_possible(jail.spec.view);
  for (const auto& [name, value] : variables)
    jail.spec.command.environment.push_back(fmt::format("{}={}", name, value));
  if (policy.limits.time) jail.spec.command.time_limit_ms = policy.limits.time->value.count();
  return std::move(variables);
}

Result<> JailBuilder::configure_with_fresh_home(JailHandle& jail, JailConfig config,
                                                const std::vector<std::string>& linked) const {
  config.layout.put(view::MountKind::scratch, plan_.jail_home);
  const std::string& home = spec_.account.home;
  for (const std::string& path : linked) {
    if (plan_.jail_home != home && is_within(path, home))
      config.layout.add_links({{join(plan_.jail_home, relative_to(path, home)), path}});
  }
  jail.late_grants.publishes = false;
  config.network.publish.clear();
  TRY(configure(jail, std::move(config), sandbox::JailKind::calls));
  return {};
}

}  // namespace licol
