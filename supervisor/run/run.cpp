#include "supervisor/run/run.h"

#include <sys/wait.h>

#include "policy/decide.h"
#include "sandbox/os/text.h"
#include "supervisor/host/messages.h"
#include "supervisor/run/attend.h"
#include "supervisor/run/limits.h"
#include "supervisor/run/remedies.h"
#include "supervisor/view/plan.h"
#include "supervisor/view/system.h"

namespace licol {
namespace {

using sandbox::Report;

constexpr int kExitForSignal = 128;

Variables variables_inside(const policy::Policy& policy, const Session& session) {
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
  return variables;
}

Result<sandbox::JailSpec> plan_jail(const policy::Policy& policy, const policy::Context& context,
                                    const Session& session, const std::vector<std::string>& command) {
  Variables variables = variables_inside(policy, session);
  view::Plan plan = TRY(view::plan_view(policy, context, session.account, variables));
  variables["PWD"] = plan.start_folder;
  sandbox::JailSpec spec{
      std::move(plan.view), view::kHostname, {.arguments = command, .folder = plan.start_folder}};
  for (const auto& [name, value] : variables)
    spec.command.environment.push_back(fmt::format("{}={}", name, value));
  if (policy.limits.time) spec.command.time_limit_ms = policy.limits.time->value.count();
  return spec;
}

int refuse(const std::string& failure, const daemon::KeeperLink& keeper) {
  say("nothing was run: {}", failure);
  for (const auto& obstacle : {obstacle_to_namespaces(keeper.is_privileged()), obstacle_to_proc(),
                               obstacle_to_landlock(), obstacle_to_seccomp()}) {
    if (obstacle) say("{}. Remedy: {}", obstacle->cause, obstacle->remedy);
  }
  return kExitRefused;
}

int explain_not_started(const std::string& program, int code) {
  if (code != ENOENT) {
    say("{}", fail_with(code, "run {}", program).value().message);
    return kExitNotExecutable;
  }
  const bool is_on_host = program.find('/') != std::string::npos && exists(program);
  say("{}: {}", program,
      is_on_host ? "it or its interpreter is not in the jail; --read PATH adds a folder"
                 : "command not found");
  return kExitNotFound;
}

Result<int> conclude(const Attended& attended, const sandbox::Usage& usage, const policy::Policy& policy,
                     const std::string& program) {
  for (const std::string& line : describe_hits(policy.limits, usage)) say("{}", line);
  if (!attended.last_report) {
    if (usage.hits[sandbox::Controller::memory] > 0) return kExitForSignal + SIGKILL;
    return fail("the jail's init was killed, and the jail with it");
  }
  const Report& report = *attended.last_report;
  if (report.kind == Report::Kind::not_started) return explain_not_started(program, report.value);
  if (report.kind == Report::Kind::timed_out) {
    say("{}", describe_timeout(policy.limits, usage));
    return kExitTimedOut;
  }
  return WIFSIGNALED(report.value) ? kExitForSignal + WTERMSIG(report.value) : WEXITSTATUS(report.value);
}

}  // namespace

Result<int> run(Session session, const ProjectOptions& project, const RunOptions& options) {
  const daemon::KeeperLink& keeper = *session.keeper;
  // The keeper and init do their part while this process reads the policy and walks the workspace.
  const sandbox::Jail jail = TRY(keeper.start_jail());
  const policy::Context context = TRY(enter_project(project, session.account, session.variables));
  TRY(check_workspace_is_narrow(project, context));
  const policy::Policy policy = TRY(load_policy(context, project.flags));
  keeper.limit_jail(cgroup_limits(policy.limits));
  const sandbox::JailSpec spec = TRY(plan_jail(policy, context, session, options.command));
  const auto prepared = keeper.prepared();
  if (!prepared) return refuse(prepared.error().message, keeper);
  TRY(check_enforced(policy, options.cgroups, prepared->message));

  Terminal terminal;
  const Attended attended = TRY(launch_and_attend(jail, spec, prepared->fds, terminal));
  const auto usage = keeper.end_jail();
  terminal.drain();
  terminal.release();
  if (attended.last_report && attended.last_report->kind == Report::Kind::failed) {
    return refuse(attended.last_report->text.str(), keeper);
  }
  if (!usage) return tl::unexpected(usage.error());
  session.keeper.reset();
  const int status = TRY(conclude(attended, *usage, policy, options.command.front()));
  if (attended.interrupted_by_key && status == kExitForSignal + SIGINT) pass_interrupt_to_shell();
  return status;
}

}  // namespace licol
