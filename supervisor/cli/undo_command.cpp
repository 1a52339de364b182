#include <filesystem>

#include "policy/paths.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/cli/journal_commands.h"
#include "supervisor/host/messages.h"
#include "supervisor/host/resolve.h"
#include "supervisor/journal/record.h"
#include "supervisor/undo/changes.h"
#include "supervisor/undo/restore.h"

namespace licol {
namespace {

using journal::History;

constexpr std::size_t kMostNamed = 20;

struct Task {
  History target;
  undo::StepRange steps;
  undo::Changes changes;
  std::vector<std::string> paths;
  std::optional<journal::Run> killed_undo;
  undo::Changes midway;  // What that one changed.
};

std::string title_of(const Task& task) {
  std::string run = "run " + task.target.run.id;
  if (task.steps == undo::StepRange{}) return run;
  return fmt::format("step {}{} of {}", task.steps.first,
                     task.steps.first == task.steps.last ? "" : " onwards", run);
}

bool is_killed_undo(const History& history) {
  return !history.undoes().empty() && history.status() == "crashed";
}

Result<std::vector<std::string>> from_workspace(const std::vector<std::string>& typed, const Task& task) {
  std::vector<std::string> paths;
  for (const std::string& word : typed) {
    const std::string& workspace = task.target.workspace;
    std::string path = policy::absolute_path(std::filesystem::current_path().string(), word);
    if (!is_within(path, workspace)) path = resolve_as_far_as_possible(path).path;
    if (word.empty() || !is_within(path, workspace))
      return fail("'{}' is not in the workspace {}", word, workspace);
    const std::vector<std::string> one{paths.emplace_back(relative_to(path, workspace))};
    if (std::ranges::none_of(task.changes,
                             [&](const auto& change) { return undo::is_chosen(change.first, one); })) {
      return fail("run {} did not change {}; `licol log` lists what it did", task.target.run.id, word);
    }
  }
  return paths;
}

Result<Task> find_task(const Session& session, const Invocation& invocation) {
  Task task;
  task.target = TRY(chosen_run(session, invocation));
  if (is_killed_undo(task.target)) {
    task.steps = task.target.undone_steps();
    task.target =
        TRY(journal::find_run(session.account, "", task.target.undoes()).and_then(journal::read_history));
  }
  const HistoryOptions& options = invocation.history;
  if (options.step || options.since) {
    task.steps = TRY(chosen_steps(task.target, options));
  }
  const History& target = task.target;
  TRY(check_is_over(target));
  task.changes = TRY(undo::load_changes(target.workspace, target.run.folder, task.steps));
  for (const journal::Run& run : journal::list_runs(session.account, target.workspace)) {
    const auto later = run.id > target.run.id ? read_history(run) : fail("earlier");
    if (!later || later->undoes() != target.run.id) continue;
    if (later->is_running) return fail("run {} is being undone already", target.run.id);
    if (later->undone_steps() != task.steps) continue;
    // One that was killed before it had taken over from the last has nothing to add.
    const undo::Changes done =
        TRY(is_killed_undo(*later) ? undo::load_changes(target.workspace, run.folder) : undo::Changes{});
    if (is_killed_undo(*later) && done.size() < task.midway.size()) continue;
    task.killed_undo = is_killed_undo(*later) ? std::optional(run) : std::nullopt;
    task.midway = done;
  }
  task.paths = TRY(from_workspace(invocation.history.paths, task));
  return task;
}

Result<undo::Plan> plan_for(const Task& task, const undo::Store& store) {
  const Fd above = TRY(undo::open_above(task.target.workspace));
  undo::Tree tree(above, task.target.workspace);
  return plan_undo(tree, store, task.changes, task.paths, task.midway);
}

void say_each(const std::set<std::string>& paths, std::string_view what) {
  std::size_t named = 0;
  for (const std::string& path : paths) {
    if (named++ == kMostNamed) return say("and {} more", paths.size() - kMostNamed);
    say("{}: {}", what, path.empty() ? "." : path);
  }
}

Result<> print_steps(const undo::Plan& plan) {
  std::string text;
  for (const auto& [path, step] : plan.steps) {
    const bool is_folder = (step.wanted.status.exists() ? step.wanted : step.now).is_folder();
    text += fmt::format("{} {}{}\n", step.wanted.status.exists() ? "restore" : "remove ",
                        path.empty() ? "." : printable(path), is_folder ? "/" : "");
  }
  return write_all(STDOUT_FILENO, text);
}

// As a run of its own, so that it can be undone in turn.
Result<> restore_on_record(const Account& account, const Task& task, const undo::Store& store,
                           const undo::Plan& plan) {
  const std::string& workspace = task.target.workspace;
  const auto record = TRY(journal::Record::open(
      account, {.workspace = workspace, .undoes = task.target.run.id, .undone_steps = task.steps}, {}));
  Result<> restored;
  if (task.killed_undo)
    restored = record->recorder().continue_from(task.midway, undo::Store(task.killed_undo->folder));
  if (restored) restored = restore(workspace, store, plan, &record->recorder());
  if (undo::lacks_room(restored)) undo::discard(record->run().folder);
  // Left without an end, it is taken up again by the next undo.
  if (!restored) return restored;
  const std::vector<std::string> summary = record->finish(
      {.status = plan.lost.empty() ? "passed" : "failed", .exit_code = plan.lost.empty() ? 0 : 1});
  for (std::size_t line = 1; line < summary.size(); ++line) say("{}", summary[line]);
  say("undid {}: {} restored or removed; `licol undo` takes that back", title_of(task),
      count_of(plan.steps.size(), "path"));
  return {};
}

}  // namespace

Result<int> undo_run(const Session& session, const Invocation& invocation) {
  const HistoryOptions& options = invocation.history;
  const Task task = TRY(find_task(session, invocation));
  const std::string& id = task.target.run.id;
  const Fd lock = TRY(undo::lock_run(task.target.run.folder));
  const undo::Store store(task.target.run.folder);
  if (!task.changes.empty() && !store.keeps())
    return fail("run {} cannot be undone, as files.undo was off", id);
  const undo::Plan plan = TRY(plan_for(task, store));

  say_each(plan.lost, "not undoable, as its earlier contents were not kept");
  if (!plan.conflicts.empty() && !options.force) {
    say_each(plan.conflicts, "conflict, changed since the run");
    return fail("nothing was touched; --force undoes these too, or name other paths after --");
  }
  const int status = plan.lost.empty() ? 0 : 1;
  if (options.dry_run) return print_steps(plan).map([&] { return status; });
  if (plan.steps.empty() && !task.killed_undo) {
    if (plan.lost.empty())
      say("{} {}", title_of(task),
          task.changes.empty() ? "changed nothing; `licol runs` lists the others" : "is undone already");
    return status;
  }
  const auto restored = restore_on_record(session.account, task, store, plan);
  if (restored) return status;
  if (!undo::lacks_room(restored))
    return fail("{}; `licol undo` goes on from here", restored.error().message);
  const undo::Plan rest = TRY(plan_for(task, store));
  TRY(restore(task.target.workspace, store, rest, nullptr));
  say("undid run {}; the disk was full, so that cannot be taken back", id);
  return status;
}

}  // namespace licol
