#include "agent/session/checks.h"

namespace licol::session {

Result<std::optional<CheckFailure>> run_line(AgentInstance& agent, StepKind kind,
                                             const policy::Setting<std::string>& line) {
  const std::string name = kind == StepKind::check ? "check" : "run";
  ToolJob job = agent.tool_runner.shell_job(kind, line.value, agent.run.policy().workspace);
  if (kind == StepKind::check) job.time_limit = agent.run.policy().agent.loop.check_time;
  job.before = [&](std::uint64_t step) -> Result<> {
    agent.conversation.show(
        {{"type", "check"}, {"step", step}, {"tool", name}, {"arguments", {{"command", line.value}}}});
    return {};
  };
  const JobResult outcome = agent.tool_runner.run(std::move(job));
  const int code = outcome.ending.exit_code;
  agent.conversation.show({{"type", "check_result"},
                           {"step", outcome.step},
                           {"tool", name},
                           {"is_error", code != 0},
                           {"output", outcome.report(true)},
                           {"exit_code", code}});
  if (code == 0) return std::nullopt;
  if (agent.tool_runner.is_interrupted()) return halt(ErrorKind::interrupted, "interrupted");
  const std::string shown = agent.run.decisions().shown({.action = Action::exec, .target = line.value});
  return CheckFailure{
      fmt::format("the {} {} ({}) failed with exit code {}", name_of(kind), shown, describe(line.origin),
                  code),
      fmt::format("The {} {} failed, so the work is not done. Fix the cause, and licol runs it again. {}Its "
                  "output:\n{}",
                  name_of(kind), shown,
                  kind == StepKind::check ? "All that you had running in the background was ended. " : "",
                  outcome.report(true))};
}

Result<std::optional<CheckFailure>> run_all_checks(AgentInstance& agent, const Checks& checks) {
  if (checks.empty()) return std::nullopt;
  TRY(agent.tool_runner.end_tools());
  Result<std::optional<CheckFailure>> check_failure = std::nullopt;
  for (auto check = checks.begin(); check != checks.end() && check_failure && !*check_failure; ++check)
    check_failure = run_line(agent, StepKind::check, *check);
  TRY(agent.tool_runner.end_checks());
  return check_failure;
}

Result<> work_until_verified(AgentInstance& agent) {
  for (std::string last_failure;;) {
    auto worked = agent.work();
    if (has_halted(worked) && !last_failure.empty())
      worked.error().message += "; before that, " + last_failure;
    TRY(std::move(worked));
    const std::optional<CheckFailure> check_failure =
        TRY(run_all_checks(agent, agent.run.policy().verify.commands));
    if (!check_failure) return {};
    last_failure = check_failure->summary;
    // First, so that a later run starts from the failure.
    TRY(agent.conversation.instruct(check_failure->report, agent.conversation.progress()));
    if (const auto failures = agent.budget.note_failure(last_failure, "it"); !failures)
      return halt(ErrorKind::checks_failed, "{}; {}", last_failure, failures.error().message);
  }
}

}  // namespace licol::session
