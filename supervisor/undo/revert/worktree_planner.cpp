#include "supervisor/undo/revert/worktree_planner.h"

#include "supervisor/git/lines.h"

namespace licol::undo {
namespace {

// Whether going from one commit to the other is the run's own way, backwards.
bool retraces_run(const GitPlanning& planning, const GitPath& head, const std::string& from,
                  const std::string& to) {
  const std::string log = planning.changes.read(head.reflog());
  const std::vector<std::string_view> lines = git::lines_of(log);
  // Without a reflog nothing tells. A branch may also have been moved without this work tree's knowing.
  if (lines.empty() || git::parse_log_entry(lines.back()).new_id == to) return true;
  const RepositoryChanges::Checkouts checkouts = planning.changes.checkouts_in(head.folder);
  if (!checkouts.are_known) return true;
  return !checkouts.moves.empty() && checkouts.moves.back().after == from &&
         (checkouts.moves.front().before == to || checkouts.last_before_run == to);
}

}  // namespace

std::string commit_in(const std::map<GitPath, std::string>& values, const std::string& git_folder) {
  return follow_ref({git_folder, "HEAD"},
                    [&](const GitPath& ref) { return values.contains(ref) ? values.at(ref) : ""; });
}

void check_worktrees(const GitPlanning& planning, const std::map<GitPath, std::string>& afterwards) {
  const auto& [changes, tree, objects, files, plan, edits] = planning;
  // Such a conflict says it already.
  if (std::ranges::any_of(edits.refs, [](const RefEdit& edit) { return !edit.others.empty(); })) return;
  for (const auto& [head, value] : afterwards) {
    if (head.name != "HEAD") continue;
    const std::string now = changes.refs.commit_of(tree, head);
    const std::string wanted = commit_in(afterwards, head.folder);
    if (now.empty() || now == wanted) continue;
    const std::string merge = path_in(head.folder, "MERGE_HEAD");
    const std::string name =
        describe_ref({head.folder, git::target_of_ref(changes.refs.value_of(tree, head)).value_or("HEAD")});
    if (tree.status_of(merge).exists() && !files.will_remove(merge) && changes.change_of(merge) == nullptr) {
      plan.conflicts.insert(name + " has a merge under way");
    } else if (!retraces_run(planning, head, now, wanted)) {
      plan.conflicts.insert(fmt::format("{} is checked out at commit {}", name, objects.describe(now)));
    }
  }
}

}  // namespace licol::undo
