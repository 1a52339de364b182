#include "supervisor/conductor/examiner.h"

namespace licol::conductor {

Result<std::optional<Shortfall>> run_and_judge(Crew& crew, StepKind kind,
                                               const policy::Setting<std::string>& line) {
  const std::string name = kind == StepKind::check ? "check" : "run";
  Job job = crew.workshop.shell_job(kind, line.value, crew.run.policy().workspace);
  if (kind == StepKind::check) job.time_limit = crew.run.policy().agent.loop.check_time;
  job.before = [&](std::uint64_t step) -> Result<> {
    crew.dialogue.show(
        {{"type", "check"}, {"step", step}, {"tool", name}, {"arguments", {{"command", line.value}}}});
    return {};
  };
  const Outcome outcome = crew.workshop.run(std::move(job));
  const int code = outcome.ending.exit_code;
  crew.dialogue.show({{"type", "check_result"},
                      {"step", outcome.step},
                      {"tool", name},
                      {"is_error", code != 0},
                      {"output", outcome.report(true)},
                      {"exit_code", code}});
  if (code == 0) return std::nullopt;
  if (crew.workshop.is_interrupted()) return halt(ErrorKind::interrupted, "interrupted");
  const std::string shown = crew.run.decisions().shown({.action = Action::exec, .target = line.value});
  return Shortfall{
      fmt::format("the {} {} ({}) failed with exit code {}", name_of(kind), shown, describe(line.origin),
                  code),
      fmt::format("The {} {} failed, so the work is not done. Fix the cause, and licol runs it again. {}Its "
                  "output:\n{}",
                  name_of(kind), shown,
                  kind == StepKind::check ? "All that you had running in the background was ended. " : "",
                  outcome.report(true))};
}

Result<std::optional<Shortfall>> examine_work(Crew& crew, const Checks& checks) {
  if (checks.empty()) return std::nullopt;
  TRY(crew.workshop.end_tools());
  Result<std::optional<Shortfall>> shortfall = std::nullopt;
  for (auto check = checks.begin(); check != checks.end() && shortfall && !*shortfall; ++check)
    shortfall = run_and_judge(crew, StepKind::check, *check);
  TRY(crew.workshop.end_checks());
  return shortfall;
}

Result<> work_until_verified(Crew& crew) {
  for (std::string last_failure;;) {
    auto worked = crew.work();
    if (has_halted(worked) && !last_failure.empty())
      worked.error().message += "; before that, " + last_failure;
    TRY(std::move(worked));
    const std::optional<Shortfall> shortfall = TRY(examine_work(crew, crew.run.policy().verify.commands));
    if (!shortfall) return {};
    last_failure = shortfall->summary;
    // First, so that a later run starts from the failure.
    TRY(crew.dialogue.instruct(shortfall->report, crew.dialogue.progress()));
    if (const auto failures = crew.budget.note_failure(last_failure, "it"); !failures)
      return halt(ErrorKind::checks_failed, "{}; {}", last_failure, failures.error().message);
  }
}

}  // namespace licol::conductor
