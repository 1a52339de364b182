#include "supervisor/conductor/examiner.h"

namespace licol::conductor {

Result<std::optional<Shortfall>> run_and_judge(const Crew& crew, const std::string& kind,
                                               const policy::Setting<std::string>& line) {
  const std::string name = kind == "check" ? "check" : "run";
  Job job = crew.workshop.shell_job(kind, line.value, crew.staff.policy.workspace);
  if (kind == "check") job.time_limit = crew.staff.policy.agent.loop.check_time;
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
  if (crew.workshop.is_interrupted()) return halt(Halt::interrupted, "interrupted");
  const std::string shown = crew.staff.record.shown({.action = "exec", .target = line.value});
  return Shortfall{
      fmt::format("the {} {} ({}) failed with exit code {}", kind, shown, describe(line.origin), code),
      fmt::format("The {} {} failed, so the work is not done. Fix the cause, and licol runs it again. {}Its "
                  "output:\n{}",
                  kind, shown,
                  kind == "check" ? "All that you had running in the background was ended. " : "",
                  outcome.report(true))};
}

Result<std::optional<Shortfall>> examine_work(const Crew& crew, const Checks& checks) {
  if (checks.empty()) return std::nullopt;
  TRY(crew.workshop.end_tools());
  Result<std::optional<Shortfall>> shortfall = std::nullopt;
  for (auto check = checks.begin(); check != checks.end() && shortfall && !*shortfall; ++check)
    shortfall = run_and_judge(crew, "check", *check);
  TRY(crew.workshop.end_checks());
  return shortfall;
}

Result<> work_until_verified(const Crew& crew) {
  for (std::string last_failure;;) {
    auto worked = have_model_work(crew);
    if (has_halted(worked) && !last_failure.empty())
      worked.error().message += "; before that, " + last_failure;
    TRY(std::move(worked));
    const std::optional<Shortfall> shortfall = TRY(examine_work(crew, crew.staff.policy.verify.commands));
    if (!shortfall) return {};
    last_failure = shortfall->summary;
    // First, so that a later run starts from the failure.
    TRY(crew.dialogue.instruct(shortfall->report, crew.dialogue.progress()));
    if (const auto failures = crew.budget.note_failure(last_failure, "it"); !failures)
      return halt(Halt::checks_failed, "{}; {}", last_failure, failures.error().message);
  }
}

}  // namespace licol::conductor
