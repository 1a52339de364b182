#include "supervisor/eval/verdict.h"

#include "agent/session/transcript.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/encoding/printable.h"
#include "supervisor/host/exit_codes.h"
#include "supervisor/journal/history/history.h"

namespace licol::eval {
namespace {

using protocol::count_at;
using protocol::member;
using protocol::text_at;

constexpr std::string_view kOwnVoice = "licol: ";
constexpr std::size_t kOpeningBytes = 8192;

// Up to the first line that is the jail's, or that tells how the run ended.
Words opening_lines(const Trial& trial, const Words& closing_notes) {
  std::array<char, kOpeningBytes> bytes{};
  const auto file = open_at(AT_FDCWD, trial.errors_file(), O_RDONLY);
  const ssize_t count = file ? std::max<ssize_t>(read(file->get(), bytes.data(), bytes.size()), 0) : 0;
  Words lines;
  for (const std::string_view whole : split({bytes.data(), static_cast<std::size_t>(count)}, "\n")) {
    if (!whole.starts_with(kOwnVoice)) break;
    std::string line(whole.substr(kOwnVoice.size()));
    if (!closing_notes.empty() && line == printable(closing_notes.front())) break;
    // So that what every trial says is said once.
    for (const std::string& folder : {trial.folder, trial.base}) replace_all(line, folder, "TRIAL");
    lines.push_back(std::move(line));
  }
  return lines;
}

void measure(const journal::History& history, TrialResult& result) {
  const auto add = [](std::optional<double>& sum, const Json& amount) {
    if (amount.is_number()) sum = sum.value_or(0) + amount.get<double>();
  };
  result.steps = 0;
  for (const Json& record : history.contents.records) {
    const std::string type = text_at(record, "type");
    if (type == "step" &&
        !contains(std::array{name_of(StepKind::check), name_of(StepKind::chore)}, text_at(record, "kind")))
      add(result.steps, 1);
    if (type == "end") result.seconds = static_cast<double>(count_at(record, "duration_ms")) / 1000;
    if (type != "reply") continue;
    const Json& usage = member(record, "usage");
    for (const char* kind : {"input", "output", "cache_read", "cache_write"})
      add(result.tokens, member(usage, kind));
    add(result.cost, member(usage, "cost"));
  }
}

// Why the checks have had no work to judge, whatever they said. Empty if they have.
std::string why_not_tried(const Trial& trial, const journal::History& history) {
  const TrialResult& result = trial.result;
  if (!trial.wraps()) {
    if (!result.tokens) return "the model gave no reply";
    // It ends a run as the model's own budgets do.
    return history.field("halt", "cause") == "retries" ? "the model's server failed" : "";
  }
  if (result.steps > 0) return "";
  if (result.status == name_of(RunStatus::timeout)) return "the harness took no step";
  const Json code = history.field("exit", "exit_code");
  return code.is_null() ? "" : fmt::format("the harness exited {} before any step", protocol::to_text(code));
}

}  // namespace

TrialLog judge_trial(Trial& trial, int exit_status) {
  TrialResult& result = trial.result;
  const Account owner{.state_folder = join(trial.state_home(), "licol")};
  const auto history =
      journal::find_run(owner, trial.workspace(), "").and_then([](const journal::StoredRun& run) {
        return read_history(run);
      });
  if (!history) {
    Words lines = opening_lines(trial, {});
    result.reason =
        lines.empty() ? fmt::format("licol exited {}, and left no journal", exit_status) : lines.back();
    if (!lines.empty()) lines.pop_back();
    return {lines};
  }
  Words notes;
  for (const Json& note : history->field("end", "notes")) {
    notes.push_back(note.get<std::string>());
    // There is nothing to go on from, once the trial is removed.
    if (!notes.back().starts_with("`licol agent -c`"))
      result.reason += (result.reason.empty() ? "" : "; ") + notes.back();
  }
  result.status = history->status();
  measure(*history, result);

  const bool has_passed = exit_status == 0 && result.status == name_of(RunStatus::passed);
  const bool has_failed =
      (exit_status == kExitUnverified && result.status != name_of(RunStatus::unverified)) ||
      (exit_status == kExitTimedOut && result.status == name_of(RunStatus::timeout));
  if (has_passed || has_failed) {
    const std::string obstacle = why_not_tried(trial, *history);
    if (obstacle.empty()) result.outcome = has_passed ? kPassed : kFailed;
    if (has_passed) result.reason.clear();
    if (!obstacle.empty()) result.reason = obstacle + (has_passed ? "" : ": " + result.reason);
  }
  return {opening_lines(trial, notes), session::transcript_path(history->run)};
}

}  // namespace licol::eval
