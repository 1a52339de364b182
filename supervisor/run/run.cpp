#include "supervisor/run/run.h"

#include "policy/decide.h"
#include "policy/show.h"
#include "sandbox/landlock.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/host/diagnostics.h"
#include "supervisor/host/digest.h"
#include "supervisor/host/messages.h"
#include "supervisor/network/clients.h"
#include "supervisor/run/ending.h"
#include "supervisor/run/limits.h"
#include "supervisor/run/pipes.h"
#include "supervisor/run/supervise.h"
#include "supervisor/view/plan.h"
#include "supervisor/view/system.h"

namespace licol {
namespace {

constexpr std::size_t kMostSecretFilesLearnt = 32;
constexpr std::size_t kLargestSecretFileLearnt = 64 << 10;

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

void prepare_clients(const policy::Network& network, const network::GatewayLink& gateway, view::Plan& plan,
                     Variables& variables) {
  if (gateway.trust_files()) network::add_trust_files(*gateway.trust_files(), plan.layout, variables);
  if (!network.allow.empty() || !network.host_ports.empty()) network::add_ssh_settings(plan.layout);
  plan.view.mounts = plan.layout.mounts();
}

sandbox::JailSpec spec_for(const policy::Policy& policy, const view::Plan& plan, Variables variables,
                           std::vector<std::string> command, const network::Keys& keys) {
  variables["PWD"] = plan.start_folder;
  // The user's shell may have put one there.
  for (std::string& word : command) network::put_stand_ins(word, keys);
  sandbox::JailSpec spec{plan.view, view::kHostname, {.arguments = command, .folder = plan.start_folder}};
  for (const auto& [name, value] : variables)
    spec.command.environment.push_back(fmt::format("{}={}", name, value));
  if (policy.limits.time) spec.command.time_limit_ms = policy.limits.time->value.count();
  if (policy.limits.tool_time) spec.command.tool_limit_ms = policy.limits.tool_time->value.count();
  return spec;
}

sandbox::Watch watch_for(const view::Plan& plan, bool has_rules_on_exec) {
  // There only a mask stops a connection to a socket of the host, and the scan has yet to find them all.
  if (plan.findings.is_partial && sandbox::landlock_abi().value_or(0) < sandbox::kLandlockAbiForSockets)
    return sandbox::Watch::local_sockets;
  return has_rules_on_exec ? sandbox::Watch::execs : sandbox::Watch::writes;
}

journal::Redactor redactor_for(const Variables& host, const Variables& inside,
                               const view::Findings& findings) {
  journal::Redactor redactor;
  for (const Variables* variables : {&host, &inside}) {
    for (const auto& [name, value] : *variables) redactor.learn(name, value);
  }
  std::size_t learnt = 0;
  for (const std::string& path : findings.secrets) {
    if (learnt++ == kMostSecretFilesLearnt) break;
    redactor.learn_file(read_file(AT_FDCWD, path, kLargestSecretFileLearnt).value_or(""));
  }
  return redactor;
}

Result<std::unique_ptr<journal::Record>> open_record(const Session& session, const policy::Policy& policy,
                                                     const view::Plan& plan, const Variables& variables,
                                                     const network::Keys& keys, const RunOptions& options) {
  if (session.account.is_homeless)
    say("this user has no writable home, so runs are kept in {}", session.account.state_folder);
  journal::Opening opening{.workspace = policy.workspace,
                           .command = options.command,
                           .folder = plan.start_folder,
                           .policy_hash = sha256_of(show(policy)),
                           .keeps_contents = policy.files.undo.value};
  if (options.waived.cgroups) opening.waived.emplace_back("cgroups");
  if (options.waived.open_guard) opening.waived.emplace_back("open-guard");
  journal::Redactor redactor = redactor_for(session.variables, variables, plan.findings);
  for (const auto& [name, key] : keys) redactor.learn_value(key.real);
  return journal::Record::open(session.account, opening, std::move(redactor));
}

int say_ending(const journal::Ending& ending) {
  for (const std::string& note : ending.notes) say("{}", note);
  return ending.exit_code;
}

}  // namespace

Result<int> run(Session session, const ProjectOptions& project, const RunOptions& options) {
  daemon::KeeperLink& keeper = *session.keeper;
  Pipes pipes;  // First, so that it waits for its relays only after the jail has gone.
  // The keeper and init do their part while this process reads the policy and walks the workspace.
  const sandbox::Jail jail = TRY(keeper.start_jail());
  const policy::Context context = TRY(enter_project(project, session.account, session.variables));
  TRY(check_workspace_is_narrow(project, context));
  const policy::Policy policy = TRY(load_policy(context, project.flags));
  keeper.limit_jail(cgroup_limits(policy.limits));
  const network::Keys keys = TRY(network::load_keys(policy, session.variables));
  Terminal terminal;
  const auto gateway = TRY(network::GatewayLink::create(policy.network, keys, session.variables,
                                                        approvals::can_ask(policy.approvals, terminal)));
  Variables variables = variables_inside(policy, session, keys);
  view::Plan plan =
      TRY(view::plan_view(policy, context, session.account, variables,
                          keeper.has_open_guard() ? view::SecretWall::open_guard : view::SecretWall::masks));
  prepare_clients(policy.network, *gateway, plan, variables);
  diagnose("{} mounts, {} masks, {} folders searched", plan.view.mounts.size(), plan.view.masked.size(),
           plan.listed.size());
  const auto prepared = keeper.prepared();
  if (!prepared) return say_ending(refusal(prepared.error().message, keeper.is_privileged()));
  TRY(check_enforced(policy, options.waived.cgroups, prepared->message));

  auto reviewer = TRY(approvals::vet_reviewer(policy, plan.layout, session.variables));
  sandbox::JailSpec spec = spec_for(policy, plan, variables, options.command, keys);
  const policy::commands::Rules rules(policy.commands);
  policy::commands::TypedRuling typed = rules.judge_typed(spec.command.arguments);
  spec.watch = watch_for(plan, rules.watches_exec(typed.deepened));
  const Fd signals = TRY(take_signals());
  const std::array<int, 3> streams = TRY(pipes.open());
  TRY(jail.launch(spec, terminal.spec(), streams, prepared->fds));
  pipes.close_jails_ends();
  // While init builds the view. It starts nothing before the broker answers.
  const auto record = open_record(session, policy, plan, variables, keys, options);
  std::optional<Staff> staff;
  const auto attended = record.and_then([&](const auto& opened) {
    staff.emplace(
        approvals::Desk::Office{policy, context.repository_policy, std::move(reviewer), *opened, terminal},
        rules, std::move(typed));
    return supervise(jail, keeper, policy, plan, *staff, *gateway, signals);
  });
  const auto usage = keeper.end_jail();
  gateway->finish();
  terminal.drain();
  terminal.release();

  const journal::Ending ending =
      conclude(attended, usage, policy, options.command.front(), keeper.is_privileged());
  const std::vector<std::string> summary = record ? (*record)->finish(ending) : std::vector<std::string>{};
  session.keeper.reset();
  release_signals(signals);
  pipes.drain();
  say_ending(ending);
  for (const std::string& line : summary) say("{}", line);
  if (attended && attended->interrupted_by_key && ending.exit_code == kExitForSignal + SIGINT)
    pass_interrupt_to_shell();
  return ending.exit_code;
}

}  // namespace licol
