#include "agent/session/plan.h"

#include "agent/session/checks.h"
#include "sandbox/os/text.h"
#include "supervisor/host/digest.h"

namespace licol::session {
namespace {

using Plan = std::vector<policy::PlanStep>;

// By its work, so that a new name or place does not have it done again.
std::string hash_of(const Plan& plan, const policy::PlanStep& step) {
  const auto twins_before = std::count_if(plan.data(), &step, [&](const policy::PlanStep& other) {
    return other.task == step.task && other.run == step.run;
  });
  return sha256_of(protocol::to_text(Json::array({step.task, step.run, twins_before}))).substr(0, 32);
}

// A step that has passed another check has yet to pass this one.
std::string hash_with_check(const Plan& plan, const policy::PlanStep& step) {
  return hash_of(plan, step) + sha256_of(step.verify).substr(0, 32);
}

class StepTaker {
 public:
  StepTaker(AgentInstance& agent, std::size_t number)
      : agent_(agent),
        number_(number),
        step_(agent.run.policy().plan.at(number - 1)),
        hash_(hash_of(agent.run.policy().plan, step_)) {}

  Result<> take() {
    announce("begun");
    auto taken =
        approve(contains(progress().begun_commands, hash_)).and_then([&] { return try_until_passed(); });
    announce(taken ? "passed" : "stopped");
    return taken;
  }

 private:
  [[nodiscard]] const Progress& progress() const { return agent_.conversation.progress(); }

  [[nodiscard]] bool has_done_its_work() const {
    return contains(progress().ended_commands, hash_) ||
           std::ranges::any_of(progress().passed_steps,
                               [&](const std::string& passed) { return passed.starts_with(hash_); });
  }

  void announce(const char* state) const {
    agent_.run.journal().note("plan", {{"name", step_.name}, {"state", state}});
    agent_.conversation.show({{"type", "plan"},
                              {"name", step_.name},
                              {"state", state},
                              {"text", fmt::format("step {} of {}, {}: {}", number_,
                                                   agent_.run.policy().plan.size(), step_.name, state)}});
  }

  // A task goes on where it was, which repeats nothing.
  Result<> approve(bool was_begun_before) const {
    const bool would_repeat = was_begun_before && !step_.idempotent;
    if (has_done_its_work() || (!step_.approve && !would_repeat)) return {};
    const std::optional<journal::Decision> refusal = agent_.tool_runner.ask(
        {Action::exec, step_.run + step_.task, "step " + step_.name, step_.origin,
         would_repeat ? "an earlier run began this step, and it is not marked idempotent"
                      : "the plan asks before this step"},
        agent_.run.policy().workspace);
    if (refusal)
      return halt(ErrorKind::not_approved, "{}", agent_.run.decisions().describe_refusal(*refusal));
    return {};
  }

  Result<std::optional<CheckFailure>> do_work() const {
    if (has_done_its_work()) return std::nullopt;
    Progress begun = progress();
    const bool is_new = std::exchange(begun.begun_step, hash_) != hash_;
    if (step_.run.empty()) {
      if (is_new) TRY(agent_.conversation.instruct(instruction(begun), begun));
      TRY(agent_.work());
      return std::nullopt;
    }
    if (begun.is_unchecked) TRY(agent_.tool_runner.end_tools());  // Nothing of the model's runs beside it.
    begun.begun_commands.push_back(hash_);
    TRY(agent_.conversation.advance(begun));
    std::optional<CheckFailure> check_failure =
        TRY(run_line(agent_, StepKind::command, {step_.run, step_.origin}));
    begun.ended_commands.push_back(hash_);
    if (!check_failure) TRY(agent_.conversation.advance(begun));
    return check_failure;
  }

  [[nodiscard]] std::string instruction(const Progress& begun) const {
    return fmt::format("The work follows this plan:\n{}\nDo only the step \"{}\" now, and then stop:\n{}{}",
                       describe_plan(agent_.run.policy().plan, begun), step_.name, step_.task,
                       step_.verify.empty() ? "" : "\nlicol then checks it with: " + step_.verify);
  }

  Result<> try_until_passed() const {
    // What an earlier step has left running must not use this one's hosts, nor the other way round.
    if (!step_.net.empty())
      TRY(agent_.tool_runner.end_tools().and_then(
          [&] { return agent_.tool_runner.open_hosts_of_step(number_); }));
    std::optional<CheckFailure> check_failure = TRY(do_work());
    for (std::uint64_t retries = 0;; ++retries) {
      if (!check_failure && !step_.verify.empty())
        check_failure = TRY(run_all_checks(agent_, {{step_.verify, step_.origin}}));
      if (!check_failure) break;
      if (retries == step_.retries)
        return halt(ErrorKind::checks_failed, "the step {} did not pass, after {} retries: {}", step_.name,
                    retries, check_failure->summary);
      Progress failed = progress();
      if (step_.idempotent) std::erase(failed.ended_commands, hash_);  // What it starts from may change now.
      TRY(agent_.conversation.instruct(check_failure->report, failed));
      TRY(agent_.work());
      check_failure.reset();
      if (step_.run.empty()) continue;
      TRY(approve(false));
      check_failure = TRY(do_work());
    }
    if (!step_.net.empty())
      TRY(agent_.tool_runner.end_tools().and_then([&] { return agent_.tool_runner.open_hosts_of_step(0); }));
    Progress passed = progress();
    passed.passed_steps.push_back(hash_with_check(agent_.run.policy().plan, step_));
    passed.begun_step = passed.instruction = "";
    std::erase(passed.begun_commands, hash_);
    std::erase(passed.ended_commands, hash_);
    if (!step_.verify.empty()) passed.is_unchecked = false;
    return agent_.conversation.advance(passed);
  }

  AgentInstance& agent_;
  std::size_t number_;
  const policy::PlanStep& step_;
  std::string hash_;
};

}  // namespace

Result<> follow_plan(AgentInstance& agent) {
  for (std::size_t number = 0; const policy::PlanStep& step : agent.run.policy().plan) {
    ++number;
    if (!contains(agent.conversation.progress().passed_steps, hash_with_check(agent.run.policy().plan, step)))
      TRY(StepTaker(agent, number).take());
  }
  return {};
}

std::string describe_plan(const std::vector<policy::PlanStep>& plan, const Progress& progress) {
  std::string text;
  for (std::size_t number = 0; const policy::PlanStep& step : plan) {
    const char* state = contains(progress.passed_steps, hash_with_check(plan, step)) ? "done"
                        : progress.begun_step == hash_of(plan, step)                 ? "now"
                                                                                     : "later";
    text += fmt::format("{}. {} ({}): {}\n", ++number, step.name, state,
                        step.run.empty() ? step.task : "licol runs " + step.run);
  }
  return text;
}

}  // namespace licol::session
