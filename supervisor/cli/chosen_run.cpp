#include "supervisor/cli/chosen_run.h"

#include <filesystem>

#include "policy/syntax/paths.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/git/repository.h"
#include "supervisor/host/resolve.h"
#include "supervisor/journal/history/moved_workspaces.h"
#include "supervisor/undo/revert/git_changes.h"

namespace licol {
namespace {

using journal::History;

Result<journal::StoredRun> find_named(const UserSession& session, const Invocation& invocation,
                                      const std::string& workspace) {
  const std::string& name = invocation.history.run;
  journal::StoredRun run = TRY(journal::find_run(session.account, workspace, name));
  const std::string former = read_link(AT_FDCWD, run.workspace_link()).value_or(workspace);
  if (exists(former)) return run;
  if (invocation.project.workspace) {
    journal::take_runs_over(session.account, former, workspace);
  } else {
    journal::search_for_moved_runs(session.account, workspace);
  }
  return journal::find_run(session.account, workspace, name);
}

Result<History> read_counts(const journal::StoredRun& run) {
  return journal::read_history(run, journal::Files::counted);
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

// The repository behind a linked worktree or a submodule may have moved since the run.
void follow_git_folder(undo::Changes& changes, const std::string& workspace) {
  const auto top_of = [](const std::string& path) { return path.substr(0, (path + '/').find(".git/") + 4); };
  const std::optional<std::string> outside = git::outside_git_folder(workspace).value_or(std::nullopt);
  const auto first = std::ranges::find_if(changes, [](const auto& change) {
    return change.first.starts_with('/') && contains(change.first, ".git/");
  });
  if (!outside || !contains(*outside + '/', ".git/") || first == changes.end()) return;
  const std::string former = top_of(first->first);
  if (exists(former)) return;
  undo::Changes moved;
  for (auto next = first; next != changes.end() && is_within(next->first, former);) {
    auto change = changes.extract(next++);
    change.key() = join(top_of(*outside), relative_to(change.key(), former));
    moved.insert(std::move(change));
  }
  changes.merge(moved);
}

Result<undo::Changes> load(const History& history, undo::StepRange steps) {
  TRY(check_is_over(history));
  if (!exists(history.workspace))
    return fail("run {} was in {}, which is gone; if you have moved it, name its place with --workspace",
                history.run.id, history.workspace);
  undo::Changes changes = TRY(undo::load_changes(history.source(), steps));
  follow_git_folder(changes, history.workspace);
  return changes;
}

// With all its changes, or else the latest run with none loaded.
Result<ChosenChanges> find_latest_with_changes(const Account& account, const std::string& workspace) {
  const std::vector<journal::StoredRun> runs = journal::list_runs(account, workspace);
  const undo::Workspace opened = TRY(undo::Workspace::open(workspace));
  undo::HostTree tree(opened);
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    History history = TRY(read_counts(*run));
    if (history.is_killed_undo()) return ChosenChanges{std::move(history)};
    if (history.is_running && !undo::has_parts(run->folder)) continue;
    undo::Changes changes = TRY(load(history, {}));
    const undo::Store store(run->folder);
    undo::Versions versions(tree, store);
    if (history.undoes().empty() ? has_effect(changes, versions) : !changes.empty())
      return ChosenChanges{std::move(history), {}, std::move(changes)};
  }
  History latest = TRY(journal::find_run(account, workspace, "").and_then(read_counts));
  return ChosenChanges{std::move(latest)};
}

}  // namespace

Result<std::string> workspace_of(const UserSession& session, const Invocation& invocation) {
  policy::Context context = TRY(enter_project(invocation.project, session.account, session.variables));
  journal::follow_move(session.account, context.workspace);
  journal::follow_renames_beside(session.account, context.workspace);
  if (journal::list_runs(session.account, context.workspace).empty())
    journal::search_for_moved_runs(session.account, context.workspace);
  return std::move(context.workspace);
}

Result<History> chosen_run(const UserSession& session, const Invocation& invocation) {
  const std::string workspace = TRY(workspace_of(session, invocation));
  const journal::StoredRun run = TRY(find_named(session, invocation, workspace));
  return journal::read_history(run);
}

std::optional<std::string> path_among(const ChosenChanges& chosen, const std::string& typed) {
  const std::string spelled = policy::absolute_path(std::filesystem::current_path().string(), typed);
  // It may be a link that the run changed, or lead through one.
  for (const std::string& absolute :
       {spelled, join(resolve_as_far_as_possible(parent_of(spelled)).path, name_of(spelled)),
        resolve_as_far_as_possible(spelled).path}) {
    std::string path = undo::path_from(chosen.history.workspace, absolute);
    const auto is_there = [&](const auto& change) { return undo::is_inside(change.first, path); };
    if (!typed.empty() && std::ranges::any_of(chosen.changes, is_there)) return path;
  }
  return std::nullopt;
}

Result<ChosenChanges> chosen_changes(const UserSession& session, const Invocation& invocation,
                                     KilledUndo killed_undo) {
  const std::string workspace = TRY(workspace_of(session, invocation));
  const HistoryOptions& options = invocation.history;
  ChosenChanges chosen;
  if (options.run.empty()) {
    chosen = TRY(find_latest_with_changes(session.account, workspace));
  } else {
    chosen.history = TRY(find_named(session, invocation, workspace).and_then(read_counts));
  }
  History& history = chosen.history;
  const auto go_to_target = [&]() -> Result<> {
    chosen.changes.clear();
    history = TRY(journal::find_run(session.account, "", history.undoes()).and_then(read_counts));
    return {};
  };
  // An undo has no steps, so after one the steps are still those of the run that it undid.
  const bool names_steps = options.step || options.since;
  while (names_steps && options.run.empty() && !history.undoes().empty()) TRY(go_to_target());
  if (killed_undo == KilledUndo::stands_for_its_target && history.is_killed_undo()) {
    chosen.steps = history.undone_steps();
    TRY(go_to_target());
  }
  if (names_steps) {
    chosen.steps = TRY(chosen_steps(history, options));
    chosen.changes.clear();
  }
  // After one path has been undone, the next is still the earlier run's.
  const auto has_a_path = [&] {
    return std::ranges::any_of(
        options.paths, [&](const std::string& typed) { return path_among(chosen, typed).has_value(); });
  };
  while (options.run.empty() && !options.paths.empty() && !history.undoes().empty() &&
         !chosen.changes.empty() && !has_a_path()) {
    chosen.steps = history.undone_steps();
    TRY(go_to_target());
    chosen.changes = TRY(load(history, chosen.steps));
  }
  if (chosen.changes.empty()) chosen.changes = TRY(load(history, chosen.steps));
  return chosen;
}

}  // namespace licol
