#include "supervisor/cli/agent_start.h"

#include <iostream>

#include "policy/options/option_table.h"
#include "policy/syntax/paths.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/cli_common/messages.h"
#include "supervisor/host/resolve.h"
#include "supervisor/journal/history/history.h"

namespace licol {
namespace {

using protocol::Json;
using protocol::Message;
using session::AgentStart;
using session::StartOptions;
using session::transcript_path;

constexpr std::size_t kMostRunsListed = 20;
constexpr std::size_t kRunsInHistory = 10;
constexpr std::size_t kLongestListedTitle = 70;

// The newest first.
std::vector<journal::StoredRun> runs_with_conversations(const Account& account,
                                                        const std::string& workspace) {
  std::vector<journal::StoredRun> runs = journal::list_runs(account, workspace);
  std::erase_if(runs, [](const journal::StoredRun& run) { return !exists(transcript_path(run)); });
  std::ranges::reverse(runs);
  return runs;
}

Result<journal::StoredRun> run_to_resume(const Account& account, const std::string& workspace,
                                         const std::string& name) {
  if (name.empty()) {
    const std::vector<journal::StoredRun> runs = runs_with_conversations(account, workspace);
    if (runs.empty())
      return fail("`licol agent` has not run in {}, so there is nothing to continue", workspace);
    return runs.front();
  }
  const journal::StoredRun run = TRY(journal::find_run(account, workspace, name));
  if (!exists(transcript_path(run)))
    return fail("run {} has no conversation; `licol agent -r` lists those that have", run.id);
  const std::string own = TRY(read_link(AT_FDCWD, run.workspace_link()));
  if (own != workspace) return fail("run {} was in another workspace; say --workspace {}", run.id, own);
  return run;
}

// Going on from it a second time would repeat what the later run has done.
Result<> check_is_last(const Account& account, const std::string& workspace, const journal::StoredRun& run) {
  for (const journal::StoredRun& later : runs_with_conversations(account, workspace)) {
    if (later.id <= run.id) break;
    const auto history = read_history(later);
    if (history && history->field("agent", "resumes") == run.id)
      return fail("run {} has gone on as {}; resume that one", run.id, later.id);
  }
  return {};
}

// The earlier flags go first, so that a list adds up and a new value wins.
Result<> take_over(const StartOptions& earlier, policy::Context& context, policy::Flags& flags) {
  for (const policy::FlagRow& flag : policy::all_flags()) {
    std::vector<std::string>& words = flags.given[std::string(flag.name)];
    for (std::string& word : words) {
      if (flag.takes_path() && !word.empty() && !word.starts_with('~'))
        word = policy::absolute_path(context.current_folder, word);
    }
    std::vector<std::string> before = earlier.flags.all(std::string(flag.name));
    std::erase_if(before, [&](const std::string& word) { return contains(words, word); });
    words.insert(words.begin(), before.begin(), before.end());
  }
  // The conversation's paths start there. A jail may have made it a link since.
  const Fd folder = TRY(open_without_links(AT_FDCWD, earlier.folder, O_PATH | O_DIRECTORY));
  TRY(sys(fchdir(folder.get()), "change to {}", earlier.folder));
  context.current_folder = earlier.folder;
  return {};
}

Result<> resume(const Account& account, const std::string& name, policy::Context& context,
                policy::Flags& flags, AgentStart& agent_start) {
  const journal::StoredRun run = TRY(run_to_resume(account, context.workspace, name));
  const journal::History history = TRY(read_history(run));
  TRY(check_is_over(history));
  // If it was killed, its changes must be told from those that come now.
  std::ignore = undo::visit_changes(history.source(), {}, [](undo::StepNumber, const undo::PathChange&) {});
  agent_start.earlier_lock = TRY(undo::lock_run(run.folder));
  TRY(check_is_last(account, context.workspace, run));
  session::Saved saved = TRY(session::read_transcript(run));
  TRY(take_over(saved.start_options, context, flags));
  agent_start.resumes = run.id;
  agent_start.stage = history.stage();
  agent_start.state = std::move(saved.state);
  if (Message results = results_for_open_calls(agent_start.state); !results.blocks.empty())
    append(agent_start.state.messages, std::move(results));
  if (!saved.start_options.is_interactive && history.field("end", "exit_code") != 0)
    agent_start.start_options.is_interactive = false;
  say("going on from run {}, with its options, in {}", run.id, context.current_folder);
  return {};
}

Result<std::string> task_from_input() {
  const auto text = read_all(STDIN_FILENO, kSmallFileBytes);
  if (failed_with(text, EFBIG))
    return fail("the task is longer than 1 MiB; put the bulk in a file, and name that");
  if (!text) return fail_with(text.error().code, "read the task");
  if (contains(*text, '\0')) return fail("the task is not UTF-8 text: it holds NUL bytes");
  return plain_text(*text);
}

std::vector<std::string> earlier_prompts(const Account& account, const std::string& workspace) {
  std::vector<journal::StoredRun> runs = runs_with_conversations(account, workspace);
  runs.resize(std::min(runs.size(), kRunsInHistory));
  std::vector<std::string> prompts;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    const journal::History history = read_history(*run).value_or(journal::History{});
    for (const Json& record : history.contents.records) {
      if (record.at("type") == "prompt" && record.at("by") == "user") prompts.push_back(record.at("text"));
    }
  }
  return prompts;
}

}  // namespace

Result<std::string> choose_run(const UserSession& session, const ProjectOptions& project) {
  const Fd here = TRY(open_at(AT_FDCWD, ".", O_PATH));
  const policy::Context context = TRY(enter_project(project, session.account, session.variables));
  TRY(sys(fchdir(here.get()), "change back from {}", context.current_folder));
  std::vector<journal::StoredRun> runs = runs_with_conversations(session.account, context.workspace);
  if (runs.empty())
    return fail("`licol agent` has not run in {}, so there is nothing to resume", context.workspace);
  runs.resize(std::min(runs.size(), kMostRunsListed));
  for (std::size_t number = 0; const journal::StoredRun& run : runs) {
    const journal::History history = read_history(run).value_or(journal::History{});
    const std::string line = fmt::format("{:>2}  {}  {:<11}{}", ++number, run.id, history.status(),
                                         history.title().substr(0, kLongestListedTitle));
    TRY(write_all(STDOUT_FILENO, printable(line) + '\n'));
  }
  if (isatty(STDIN_FILENO) != 1 || isatty(STDOUT_FILENO) != 1) {
    say("`licol agent --resume=RUN` goes on from one");
    return "";
  }
  TRY(write_all(STDOUT_FILENO, "Which one? Its number, or Enter for none: "));
  std::string answer;
  std::getline(std::cin, answer);
  if (trim(answer).empty()) return "";
  const std::size_t number = parse_number<std::size_t>(trim(answer)).value_or(0);
  if (number == 0 || number > runs.size()) return fail("'{}' is not in the list", answer);
  return runs[number - 1].id;
}

Result<AgentStart> read_agent_start(const Account& account, const AgentOptions& options,
                                    policy::Context& context, policy::Flags& flags) {
  const bool has_keyboard = isatty(STDIN_FILENO) == 1;
  AgentStart agent_start{
      .start_options = {.is_interactive = has_keyboard && !options.task && !flags.has(policy::kPlanFlag)},
      .prints_json = options.prints_json};
  flags.reads_setup = true;
  std::optional<std::string> task = options.task;
  if (options.resume) {
    TRY(resume(account, *options.resume, context, flags, agent_start));
  } else if (options.replay) {
    const auto run = journal::find_run(account, context.workspace, *options.replay);
    agent_start.recording = TRY(
        session::read_recording(run && !exists(*options.replay) ? transcript_path(*run) : *options.replay));
    flags.replays = true;
    agent_start.start_options.is_interactive = false;
  } else if (!task && !flags.has(policy::kPlanFlag) && !has_keyboard) {
    task = "-";
  }
  if (task == "-") task = TRY(task_from_input());
  if (task && trim(*task).empty())
    return fail("name a task, such as `licol agent \"fix the failing test\"`, or start it on a terminal");
  agent_start.start_options.folder = context.current_folder;
  agent_start.start_options.flags = flags;
  if (agent_start.start_options.is_interactive)
    agent_start.history = earlier_prompts(account, context.workspace);
  if (!task) return agent_start;
  std::string& pending = agent_start.state.progress.pending_prompt;
  pending.append(pending.empty() ? "" : "\n\n") += valid_utf8(trim(*task));
  return agent_start;
}

}  // namespace licol
