#include "supervisor/cli/journal_commands.h"

#include <poll.h>
#include <sys/syscall.h>

#include <filesystem>

#include "policy/units.h"
#include "sandbox/os/files.h"
#include "sandbox/os/process.h"
#include "sandbox/os/status.h"
#include "supervisor/ci/fresh_homes.h"
#include "supervisor/host/messages.h"
#include "supervisor/host/runner_escape.h"
#include "supervisor/run/attend.h"
#include "supervisor/undo/changes.h"
#include "supervisor/view/listings.h"

namespace licol {
namespace {

using journal::History;
using journal::Json;

constexpr std::size_t kLongestTitle = 80;
constexpr int kStopCheckMs = 100;
constexpr int kStopPatienceMs = 30'000;

Result<std::string> workspace_of(const Session& session, const Invocation& invocation) {
  policy::Context context = TRY(enter_project(invocation.project, session.account, session.variables));
  return std::move(context.workspace);
}

}  // namespace

Result<History> chosen_run(const Session& session, const Invocation& invocation) {
  const std::string workspace = TRY(workspace_of(session, invocation));
  const HistoryOptions& options = invocation.history;
  auto history = journal::find_run(session.account, workspace, options.run).and_then(journal::read_history);
  // An undo has no steps, so after one the steps are still those of the run that it undid.
  while ((options.step || options.since) && options.run.empty() && history && !history->undoes().empty())
    history = journal::find_run(session.account, "", history->undoes()).and_then(journal::read_history);
  return history;
}

Result<undo::StepRange> chosen_steps(const History& history, const HistoryOptions& options) {
  if (options.step && options.since) return fail("give --step or --since, not both");
  const std::optional<std::string>& typed = options.step ? options.step : options.since;
  if (!typed) return undo::StepRange{};
  const std::uint64_t step = parse_number<std::uint64_t>(*typed).value_or(0);
  if (history.steps() == 0) return fail("run {} has no steps; leave that option out", history.run.id);
  if (step == 0 || step > history.steps())
    return fail("run {} has no step '{}'; `licol log` shows steps 1 to {}", history.run.id, *typed,
                history.steps());
  return options.step ? undo::StepRange{step, step} : undo::StepRange{step};
}

Result<int> show_log(const Session& session, const Invocation& invocation) {
  const History history = TRY(chosen_run(session, invocation));
  const journal::Contents& contents = history.contents;
  std::string text;
  if (invocation.history.summary) {
    const Json summary = TRY(summarize(history));
    text = invocation.json ? journal::to_line(summary) + '\n' : journal::describe_summary(summary);
  } else if (!invocation.history.check || invocation.json) {
    for (const Json& record : contents.records) {
      text += invocation.json ? journal::to_line(record) + '\n' : journal::describe_record(record);
    }
  }
  TRY(write_all(STDOUT_FILENO, invocation.json ? text : RunnerEscape().pass(text)));
  if (!contents.fault.empty()) {
    say("the journal of {} is not sound: {}", history.run.id, contents.fault);
    return 1;
  }
  if (history.status() == "crashed" && history.field("end", "status").is_null()) {
    say("the journal of {} has no end{}: licol was killed, or the rest was removed", history.run.id,
        contents.is_torn ? ", and its last record is torn" : "");
  }
  if (invocation.history.check)
    say("{}: the hash chain holds over {}", history.run.id, count_of(contents.records.size(), "record"));
  return 0;
}

Result<int> list_runs(const Session& session, const Invocation& invocation) {
  const std::string workspace = TRY(workspace_of(session, invocation));
  const bool all = invocation.history.all;
  for (const journal::Run& run :
       journal::list_runs(session.account, all ? std::nullopt : std::optional(workspace))) {
    const auto history = read_history(run);
    const auto summary = history.and_then(journal::summarize);
    if (!summary) {
      say("{}: {}", run.id, summary.error().message);
      continue;
    }
    const std::string title = history->title();
    const std::string line =
        invocation.json ? journal::to_line(*summary)
                        : printable(fmt::format(
                              "{}  {:<8}{:>6} changed  {}{}{}", run.id, history->status(),
                              summary->at("changed_files").size(), all ? history->workspace + ": " : "",
                              title.substr(0, kLongestTitle), title.size() > kLongestTitle ? "..." : ""));
    TRY(write_all(STDOUT_FILENO, line + '\n'));
  }
  return 0;
}

Result<int> stop_run(const Session& session, const Invocation& invocation) {
  const History history = TRY(chosen_run(session, invocation));
  const journal::Run& run = history.run;
  const std::optional<pid_t> supervisor = supervisor_of(run);
  const Fd process(supervisor ? static_cast<int>(syscall(SYS_pidfd_open, *supervisor, 0)) : -1);
  // Asked again, since the number could have passed to another process before we held it.
  if (!supervisor || supervisor_of(run) != supervisor) {
    say("run {} has ended already", run.id);
    return 0;
  }
  if (!process) return fail("run {} was started in another PID namespace; stop it from there", run.id);
  send_signal(process, stop_signal());
  send_signal(process, SIGCONT);
  pollfd ended{process.get(), POLLIN, 0};
  // The supervisor outlasts the run for as long as nobody reads the last of its output.
  for (int waited = 0; poll(&ended, 1, kStopCheckMs) != 1 && supervisor_of(run); waited += kStopCheckMs) {
    if (waited >= kStopPatienceMs)
      return fail("run {} has not ended yet; its supervisor is process {}", run.id, *supervisor);
  }
  say("stopped run {}", run.id);
  return 0;
}

Result<int> collect_garbage(const Session& session, const Invocation& invocation) {
  const HistoryOptions& options = invocation.history;
  const std::chrono::milliseconds age =
      TRY(from_policy(policy::parse_duration(options.older_than.value_or("30d"), {"--older-than"})));
  const std::int64_t limit = wall_clock_now() - std::chrono::nanoseconds(age).count();
  std::size_t removed = 0;
  for (const journal::Run& run : journal::list_runs(session.account, std::nullopt)) {
    const Status journal = TRY(examine(AT_FDCWD, run.journal_path()));
    if ((!options.all && journal.modified > limit) || supervisor_of(run)) continue;
    ++removed;
    if (options.dry_run) {
      TRY(write_all(STDOUT_FILENO, run.id + '\n'));
      continue;
    }
    const Fd lock = TRY(undo::lock_run(run.folder));
    undo::discard(run.folder);  // First, so that a kill leaves a run that the next gc finds.
    std::error_code error;
    std::filesystem::remove_all(run.folder, error);
    if (error) return fail_with(error.value(), "remove {}", run.folder);
  }
  std::error_code missing;
  for (const auto& file : std::filesystem::directory_iterator(
           join(session.account.state_folder, view::kListingsFolder), missing)) {
    const Status status = TRY(examine(AT_FDCWD, file.path()));
    if (!options.dry_run && (options.all || status.modified <= limit)) unlink(file.path().c_str());
  }
  if (!options.dry_run) ci::remove_abandoned_homes(session.account);
  say("{} {}", options.dry_run ? "would remove" : "removed", count_of(removed, "run"));
  return 0;
}

}  // namespace licol
