#include "supervisor/enforce/exec_policy.h"

#include <algorithm>
#include <climits>

#include "policy/syntax/text.h"
#include "sandbox/broker/explain.h"
#include "sandbox/os/files.h"
#include "sandbox/os/process.h"
#include "supervisor/host/process_info.h"

namespace licol::enforce {
namespace {

using CommandRuling = policy::commands::CommandRuling;
using sandbox::ExecVerdict;

constexpr std::size_t kMostCases = 128;
constexpr std::size_t kLongestCommand = 32 << 10;
constexpr std::size_t kMostRemembered = 4096;

journal::Decision decision_of(const CommandRuling& ruling, const journal::Actor& actor) {
  const bool needs_reason = ruling.reason.empty() && ruling.verdict == policy::Verdict::deny;
  return {Action::exec,
          policy::as_typed(ruling.words),
          ruling.rule,
          ruling.origin,
          needs_reason ? "denied" : ruling.reason,
          ruling.remedy,
          ruling.words,
          std::nullopt,
          actor};
}

// A case is kept outside the jail's memory limit, and nobody can judge so long a command.
void shorten(CommandRuling& ruling) {
  std::size_t bytes = 0;
  const auto past = std::ranges::find_if(
      ruling.words, [&](const std::string& word) { return (bytes += word.size() + 1) > kLongestCommand; });
  if (past == ruling.words.end()) return;
  ruling.words = {ruling.words.begin(), past};
  ruling.words.emplace_back("...");
  ruling.remedy = {};
  if (ruling.verdict != policy::Verdict::ask) return;
  ruling.verdict = policy::Verdict::deny;
  ruling.reason = "it needs approval, and is too long to ask about";
}

// The program may go by another name on the way, as npm is npm-cli.js.
bool is_same_command(const CommandRuling& one, const CommandRuling& other) {
  return one.rule == other.rule && one.origin == other.origin &&
         std::ranges::equal(std::span(one.words).subspan(1), std::span(other.words).subspan(1));
}

// `pnpm publish` runs `npm publish`.
bool is_same_action(const CommandRuling& outer, const CommandRuling& inner) {
  return outer.is_stock_question && inner.is_stock_question &&
         (outer.words.front().starts_with("pnpm") || outer.words.front().starts_with("yarn")) &&
         inner.words.front().starts_with("npm");
}

}  // namespace

std::optional<journal::Decision> ExecPolicy::clear_typed(const policy::commands::LineRuling& typed,
                                                         std::uint64_t step, const std::string& folder,
                                                         const Fd& asker, const Await& await) {
  if (!typed.exec_time_rules.empty()) {
    const std::scoped_lock lock(mutex_);
    exec_time_rules_by_step_[step] = typed.exec_time_rules;
    exec_time_rules_.insert(typed.exec_time_rules.begin(), typed.exec_time_rules.end());
    interests_.clear();
  }
  std::optional<journal::Decision> refusal;
  for (const Ruling& part : typed.parts) {
    const journal::Decision decision = decision_of(part, {step});
    if (part.verdict == policy::Verdict::deny) {
      decisions_.refused(decision);
      if (!refusal) refusal = decision;
    } else if (part.verdict == policy::Verdict::ask && !part.waits_for_exec && !refusal) {
      const auto is_answered = std::make_shared<std::atomic<bool>>();
      approval_queue_.ask({decision, folder}, Fd(fcntl(asker.get(), F_DUPFD_CLOEXEC, 0)),
                          [&refusal, is_answered](const auto& outcome) {
                            refusal = outcome;
                            *is_answered = true;
                            is_answered->notify_all();
                          });
      await(*is_answered);
      if (refusal) continue;
      const std::scoped_lock lock(mutex_);
      cases_.push_back(std::make_shared<ExecCase>(ExecCase{part, 0, Fd(), ExecVerdict::granted, {}, {step}}));
    }
  }
  return refusal;
}

void ExecPolicy::use_rules(std::uint64_t step, std::shared_ptr<const policy::commands::Rules> rules) {
  const std::scoped_lock lock(mutex_);
  rules_by_step_[step] = std::move(rules);
}

void ExecPolicy::end_step(std::uint64_t step) {
  const std::scoped_lock lock(mutex_);
  rules_by_step_.erase(step);
  std::erase_if(cases_, [&](const auto& known) { return known->process == 0 && known->actor.step == step; });
}

sandbox::ExecInterest ExecPolicy::interest_with(const std::string& program) {
  using enum sandbox::ExecInterest;
  const std::scoped_lock lock(mutex_);
  if (const auto known = interests_.find(program); known != interests_.end()) return known->second;
  const sandbox::ExecInterest interest = rules_.names_program(program, exec_time_rules_) ? itself
                                         : policy::commands::is_interpreter(program)     ? its_script
                                                                                         : none;
  if (interests_.size() < kMostRemembered && program.size() <= NAME_MAX)
    interests_.emplace(program, interest);
  return interest;
}

std::vector<CommandRuling> ExecPolicy::rulings_on(const sandbox::ExecRequest& execution, std::uint64_t step) {
  std::unique_lock lock(mutex_);
  const auto exec_time_rules = value_of(exec_time_rules_by_step_, step);
  const auto own_rules = value_of(rules_by_step_, step);
  lock.unlock();
  std::vector<Ruling> rulings;
  for (const std::vector<std::string>& command : execution.commands) {
    for (Ruling& ruling : (own_rules ? *own_rules : rules_).judge_exec(command, exec_time_rules)) {
      shorten(ruling);
      if (ruling.verdict == policy::Verdict::deny) return {std::move(ruling)};
      const auto is_known = [&](const Ruling& other) { return is_same_command(ruling, other); };
      if (std::ranges::none_of(rulings, is_known)) rulings.push_back(std::move(ruling));
    }
  }
  return rulings;
}

ExecVerdict ExecPolicy::admit(sandbox::Caller& caller, const sandbox::ExecRequest& execution) {
  const journal::Actor actor = step_tracker_.actor_of(execution.thread);
  const std::vector<Ruling> rulings = rulings_on(execution, actor.step);
  if (rulings.empty()) return ExecVerdict::granted;
  const std::vector<pid_t> lineage = lineage_of(process_of(execution.thread));
  if (lineage.empty()) return ExecVerdict::refused;
  for (const Ruling& ruling : rulings) {
    std::shared_ptr<ExecCase> found = known_case(ruling, lineage, actor.step);
    if (!found) found = open_case(ruling, lineage.front(), actor);
    std::unique_lock lock(mutex_);
    const ExecVerdict exec_verdict = found->exec_verdict;
    if (exec_verdict == ExecVerdict::undecided) waiting_[execution.thread] = found;
    const std::string unsaid = std::exchange(found->unsaid, {});
    lock.unlock();
    if (!unsaid.empty() && !actor.owns_screen) sandbox::explain_to(caller, unsaid);
    if (exec_verdict != ExecVerdict::granted) return exec_verdict;
  }
  return ExecVerdict::granted;
}

bool ExecPolicy::keeps_waiting(pid_t thread) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(waiting_,
                [](const auto& entry) { return entry.second->exec_verdict != ExecVerdict::undecided; });
  return waiting_.contains(thread);
}

void ExecPolicy::forget_ended() {
  std::erase_if(cases_, [](const auto& known) { return known->process != 0 && has_ended(known->handle); });
}

std::shared_ptr<ExecPolicy::ExecCase> ExecPolicy::known_case(const Ruling& ruling,
                                                             const std::vector<pid_t>& lineage,
                                                             std::uint64_t step) {
  const std::scoped_lock lock(mutex_);
  forget_ended();
  for (const std::shared_ptr<ExecCase>& known : cases_) {
    const bool is_same = is_same_command(known->ruling, ruling);
    if (is_same && known->process == lineage.front()) return known;
    const bool is_inherited = known->exec_verdict == ExecVerdict::granted &&
                              ruling.verdict == policy::Verdict::ask &&
                              std::ranges::count(lineage, known->process) > 0;
    if (is_inherited && (is_same || is_same_action(known->ruling, ruling))) return known;
  }
  for (const std::shared_ptr<ExecCase>& known : cases_) {
    if (known->process != 0 || known->actor.step != step || ruling.verdict != policy::Verdict::ask ||
        !is_same_command(known->ruling, ruling))
      continue;
    known->process = lineage.front();
    known->handle = hold_process(known->process);
    return known;
  }
  return nullptr;
}

std::shared_ptr<ExecPolicy::ExecCase> ExecPolicy::open_case(const Ruling& ruling, pid_t process,
                                                            const journal::Actor& actor) {
  auto opened = std::make_shared<ExecCase>(ExecCase{ruling, process, hold_process(process)});
  {
    const std::scoped_lock lock(mutex_);
    // The approval queue bounds those that are undecided.
    const auto oldest = std::ranges::find_if(
        cases_, [](const auto& known) { return known->exec_verdict != ExecVerdict::undecided; });
    if (cases_.size() >= kMostCases && oldest != cases_.end()) cases_.erase(oldest);
    cases_.push_back(opened);
  }
  const journal::Decision decision = decision_of(ruling, actor);
  if (ruling.verdict == policy::Verdict::ask) {
    const std::string folder = read_link(AT_FDCWD, fmt::format("/proc/{}/cwd", process)).value_or("");
    approval_queue_.ask({decision, folder}, hold_process(process),
                        [this, opened](const auto& refusal) { close_case(*opened, refusal); });
  } else if (ruling.verdict == policy::Verdict::deny) {
    decisions_.refused(decision);
    close_case(*opened, decision);
  } else {
    decisions_.allowed(decision);
    close_case(*opened, std::nullopt);
  }
  return opened;
}

void ExecPolicy::close_case(ExecCase& open, const std::optional<journal::Decision>& refusal) {
  const std::scoped_lock lock(mutex_);
  open.exec_verdict = refusal ? ExecVerdict::refused : ExecVerdict::granted;
  if (refusal) open.unsaid = decisions_.explanation_of(*refusal);
}

bool ExecPolicy::is_within_stock_approval(pid_t process) {
  const std::vector<pid_t> lineage = lineage_of(process);
  const std::scoped_lock lock(mutex_);
  forget_ended();
  return std::ranges::any_of(cases_, [&](const auto& known) {
    return known->exec_verdict == ExecVerdict::granted && known->ruling.is_stock_question &&
           std::ranges::count(lineage, known->process) > 0;
  });
}

}  // namespace licol::enforce
