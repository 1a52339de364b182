#include "supervisor/undo/revert/git_planner.h"

#include <thread>

#include "policy/syntax/paths.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/git/lines.h"

namespace licol::undo {
namespace {

// An editor's `git status` holds the index for a moment.
constexpr int kLooksAtLock = 20;
constexpr std::chrono::milliseconds kBetweenLooks{50};

std::string label_of_file(const GitPath& place) {
  if (place.name.starts_with("config")) return "git's settings" + describe_place(place.folder);
  const bool is_under_way = place.name.ends_with("_HEAD") || place.name.starts_with("MERGE_") ||
                            place.name.starts_with("rebase-") || place.name.starts_with("sequencer");
  return is_under_way ? "the merge or rebase that is under way" + describe_place(place.folder) : "";
}

Merge merge_for(const GitPath& place) {
  return place.name.starts_with("config") ? git::merge_config : git::merge_text;
}

bool is_ref_value(const Result<std::string>& text) {
  return text && (git::is_object_id(trim(*text)) || text->starts_with("ref:"));
}

void plan_shallow(const GitChange& list, const RepositoryChanges& repository, GitPlan& edits) {
  const std::string text = repository.read(std::string(list.path));
  const git::Ids now = git::ids_in(text);
  edits.repairs_shallow = !std::ranges::all_of(split(text, "\n"), git::is_object_id);
  for (const Segment& segment : list.change->segments()) {
    const git::Ids before = git::ids_in(repository.read_before(list.path, segment).value_or(""));
    const git::Ids after = repository.read_after(list.path, segment).map(git::ids_in).value_or(now);
    for (const std::string& id : after) {
      if (!before.contains(id) && now.contains(id)) edits.made_shallow.insert(id);
    }
    for (const std::string& id : before) {
      if (!after.contains(id) && !now.contains(id)) edits.made_deep.insert(id);
    }
  }
}

// The id of a loose object with this name in a git folder, or an empty text.
std::string id_named(const std::string& name) {
  const std::vector<std::string_view> names = split(name, "/");
  const std::string id =
      names.size() == 3 && names[1].size() == 2 ? std::string(names[1]).append(names[2]) : "";
  return git::is_object_id(id) ? id : "";
}

// A file of one of the run's new packs, which only git can check.
bool is_new_pack_file(const GitChange& object) {
  const std::string& name = object.place.name;
  return !object.change->before.status.exists() && object.change->after.status.exists() &&
         folder_of(name) == "objects/pack" && !name_of(name).starts_with('.');
}

// Someone may have built on any object, so none goes. What only pretends to be one would break the
// repository.
Result<> plan_object(const GitChange& object, HostTree& tree, FilePlanner& files) {
  const Change& change = *object.change;
  const Snapshot now = TRY(tree.capture(object.path, HostTree::Digesting::take));
  if (change.before.status.exists()) {
    const bool is_missing = !now.status.exists() && change.before.contents != Contents::unchanged;
    return is_missing ? files.restore(object.path, change.before) : files.add_if_as_left(object.path, change);
  }
  // The run made it and removed it again. The user's commits of the meantime may need it.
  if (!change.gaps.empty() && !change.after.status.exists() && !now.status.exists())
    return files.restore(object.path, change.gaps.back().found);
  const std::string& name = object.place.name;
  const std::string id = id_named(name);
  if (!is_as_left(now, change.after) || !is_within(name, "objects")) return {};
  // The list of these may be older than the run.
  if (is_within(name, "objects/info/commit-graphs") && name.ends_with(".graph")) return {};
  const auto file = id.empty() ? fail("no object's name") : tree.open_to_read(object.path);
  if (!file || !git::is_loose_object(file->get(), id)) files.remove(object.path);
  return {};
}

Result<> plan_new_packs(const GitPlanning& planning, const std::vector<GitChange>& pack_files) {
  std::map<std::string, bool> is_sound;
  for (const GitChange& file : pack_files) {
    if (!is_untouched(file.change->after.status, planning.tree.status_of(file.path))) continue;
    const std::string name = name_of(file.path);
    const auto [verdict, is_new] = is_sound.try_emplace(name.substr(0, name.rfind('.')));
    if (is_new) verdict->second = TRY(planning.objects.is_sound_pack(verdict->first));
    if (!verdict->second) planning.files.remove(file.path);
  }
  return {};
}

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

// The commit that is checked out in a git folder, given the values of the refs.
std::string commit_in(const std::map<GitPath, std::string>& values, const std::string& git_folder) {
  return follow_ref({git_folder, "HEAD"},
                    [&](const GitPath& ref) { return values.contains(ref) ? values.at(ref) : ""; });
}

// Moving a branch changes what a work tree has checked out. That is safe only where the undo also takes that
// work tree's files and index back. So each work tree that has gone its own way is a conflict. `afterwards`
// has each ref's value after the undo.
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

}  // namespace

Result<git::Objects> open_objects(const GitPlan& edits, HostTree& tree, git::Shell& shell) {
  const Workspace& workspace = tree.workspace();
  git::Objects objects(shell, workspace.absolute(edits.folder), edits.is_sha256);
  TRY(shell.open(workspace.path(), objects.folders()));
  TRY(objects.set_shallow(
      git::ids_in(tree.read(path_in(edits.folder, "shallow"), kMostGitFileBytes).value_or(""))));
  return objects;
}

bool GitPlanner::take(std::string_view path, const Change& change) {
  if (std::optional<GitPath> place = folders_.find(path)) {
    by_folder_[place->folder].push_back({std::move(*place), path, &change});
    return true;
  }
  if (name_of(path) != ".git" || !change.after.is_file()) return false;
  if (is_chosen(path, request_.paths)) link_files_.push_back({{}, path, &change});
  return true;
}

// For what is in a repository that the run has made.
Result<bool> GitPlanner::is_someone_elses(const std::string& path, const Status& status,
                                          bool was_folder_made) {
  const std::optional<GitPath> place = folders_.find(path);
  const GitRole role = place ? place->role() : GitRole::other;
  const Change* change = change_of(path);
  if (status.type() == S_IFDIR || role == GitRole::scratch || role == GitRole::cache) return false;
  if (change == nullptr) return was_folder_made || role != GitRole::other;
  const Snapshot now = TRY(tree_.capture(path, HostTree::Digesting::take));
  if (role != GitRole::index || !place) return !change->gaps.empty() || !is_as_left(now, change->after);
  if (is_as_left(now, change->after)) return false;
  const RepositoryChanges repository(common_folder_of(place->folder), request_.changes, versions_);
  const auto left =
      repository.parse_index(repository.read_after(path, change->segments().back()), place->folder);
  const auto staged = repository.parse_index(repository.read(path), place->folder);
  return !left || !staged || left->entries != staged->entries;
}

// With its work tree, if that is the run's too.
void GitPlanner::spare_made(const std::string& git_folder_or_link, const std::string& label) {
  const std::string top = folder_of(git_folder_or_link);
  files_.spare(name_of(git_folder_or_link) == ".git" && was_made(change_of(top)) ? top : git_folder_or_link,
               label);
}

// It goes as a whole, or stays as a whole.
Result<> GitPlanner::plan_made(const std::string& folder, const std::vector<GitChange>& changes) {
  if (tree_.status_of(folder).type() != S_IFDIR) return {};
  std::vector<std::pair<std::string, Status>> found;
  const Name top = TRY(tree_.find(folder));
  TRY(walk_below(top.folder, top.name, folder, [&](const std::string& path, const Status& status) {
    found.emplace_back(path, status);
    return Result<>{};
  }));
  const bool was_folder_made = was_made(change_of(folder));
  for (const auto& [path, status] : found) {
    const bool is_used = TRY(is_someone_elses(path, status, was_folder_made));
    if (!is_used) continue;
    spare_made(folder, describe_repository(folder) + ", which the run made");
    return {};
  }
  for (auto& [path, status] : found) {
    if (was_folder_made || was_made(change_of(path)))
      files_.remove(plan_.texts.emplace_back(std::move(path)));
  }
  for (const GitChange& entry : changes) {
    if (!was_made(entry.change)) TRY(files_.add(entry.path, *entry.change, merge_for(entry.place)));
  }
  return {};
}

Result<> GitPlanner::plan_entry(const GitChange& entry, RepositoryChanges& repository, GitPlan& edits) {
  const Change& change = *entry.change;
  const GitRole role = entry.place.role();
  const bool is_named_by_ref = role == GitRole::ref || role == GitRole::reflog;
  if (change.before.contents == Contents::unchanged ||
      (change.before.is_folder() && change.after.is_folder()))
    return files_.add_if_as_left(entry.path, change);
  if (change.after.is_folder() && !change.before.status.exists()) edits.made_folders.emplace_back(entry.path);
  if (kind_of(change).empty() && change.before.is_folder()) {
    // git makes the folders of refs as it needs them, and a ref may have taken this one's name.
    const bool is_needed = !is_named_by_ref || std::ranges::count(entry.place.name, '/') <= 1;
    return is_needed && !tree_.status_of(entry.path).exists() ? files_.restore(entry.path, change.before)
                                                              : Result<>{};
  }
  if (kind_of(change).empty() && role != GitRole::ref) return {};
  switch (role) {
    case GitRole::object:
      if (is_new_pack_file(entry)) break;
      return plan_object(entry, tree_, files_);
    case GitRole::ref:
      if (!change.before.is_file() ||
          is_ref_value(versions_.before(entry.path, change.segments().front(), kSmallFileBytes)))
        break;
      return files_.add(entry.path, change);
    case GitRole::scratch: return files_.add_if_as_left(entry.path, change);
    case GitRole::other:
      TRY(files_.add(entry.path, change, merge_for(entry.place), label_of_file(entry.place)));
      if (entry.place.name == "config" && plan_.files.contains(entry.path))
        plan_.notes.insert(label_of_file(entry.place) + " go back");
      return {};
    case GitRole::cache:
      if (is_untouched(change.after.status, tree_.status_of(entry.path))) files_.remove(entry.path);
      return {};
    default: break;
  }
  for (const Segment& segment : change.segments()) {
    const CopyState copy = TRY(check_copy(entry.path, *segment.before, versions_.store()));
    if (copy == CopyState::sound) continue;
    plan_.lose(entry.path);
    return {};
  }
  repository.chosen[role].push_back(entry);
  return {};
}

Result<> GitPlanner::plan_folder(const std::string& folder, const std::vector<GitChange>& changes) {
  const auto is_picked = [&](const GitChange& entry) { return is_chosen(entry.path, request_.paths); };
  if (files_.is_spared(folder) || std::ranges::none_of(changes, is_picked)) return {};
  const auto change_in = [&](const char* name) { return change_of(path_in(folder, name)); };
  if (was_made(change_in("HEAD")) && (was_made(change_in("objects")) || was_made(change_in("commondir"))))
    return plan_made(folder, changes);
  const Change* own = change_of(folder);
  const bool has_run_removed_it = own != nullptr && !own->after.is_folder();
  if (!has_run_removed_it && !tree_.status_of(folder).exists()) {
    // In the workspace the user has removed it. Elsewhere it may have moved.
    if (folder.starts_with('/'))
      plan_.lost.insert("it is gone from its place: " + describe_repository(folder));
    return {};
  }

  // With no HEAD it is no repository, and nobody has worked in it since.
  const std::string head = path_in(folder, "HEAD");
  if (!tree_.status_of(head).exists() ||
      (request_.midway != nullptr && change_in("HEAD") != nullptr &&
       !change_in("HEAD")->after.status.exists() && request_.midway->contains(head))) {
    for (const GitChange& entry : changes) {
      if (entry.place.role() != GitRole::object || !was_made(entry.change))
        TRY(files_.add(entry.path, *entry.change, merge_for(entry.place)));
    }
    return {};
  }
  const std::string common = common_folder_of(folder);
  RepositoryChanges& repository =
      repositories_.try_emplace(common, common, request_.changes, versions_).first->second;
  GitPlan& edits = edits_.try_emplace(common, GitPlan{common}).first->second;
  for (const GitChange& entry : changes) {
    if (is_picked(entry) || entry.place.role() == GitRole::object) TRY(plan_entry(entry, repository, edits));
  }
  return {};
}

// licol cannot read the refs in these, so they go back only together.
Result<> GitPlanner::plan_reftable(const std::vector<GitChange>& tables) {
  for (const GitChange& table : tables) {
    const Snapshot now = TRY(tree_.capture(table.path, HostTree::Digesting::take));
    const Change& change = *table.change;
    if (change.gaps.empty() &&
        (is_as_left(now, change.after) || is_as_before(now, change.before, versions_.store())))
      continue;
    files_.spare(path_in(table.place.folder, "reftable"),
                 "the branches and tags" + describe_place(table.place.folder));
    return {};
  }
  for (const GitChange& table : tables) TRY(files_.add_if_as_left(table.path, *table.change));
  return {};
}

Result<> GitPlanner::check_is_idle(const GitPlan& edits) {
  std::vector<std::string> locks;
  for (const IndexEdit& index : edits.indexes) locks.push_back(path_in(index.git_folder, "index.lock"));
  for (const RefEdit& edit : edits.refs) locks.push_back(edit.ref.path() + ".lock");
  if (!edits.refs.empty()) locks.push_back(path_in(edits.folder, "packed-refs.lock"));
  for (const std::string& lock : locks) {
    for (int looks = 0; tree_.status_of(lock).exists() && !files_.will_remove(lock); ++looks) {
      if (looks == kLooksAtLock)
        return fail("git is at work, so nothing was touched; if it is not, remove {}", lock);
      std::this_thread::sleep_for(kBetweenLooks);
    }
  }
  return {};
}

Result<> GitPlanner::plan_repository(RepositoryChanges& repository, GitPlan& edits) {
  auto& chosen = repository.chosen;
  repository.is_undos = request_.is_redo;
  TRY(plan_reftable(chosen[GitRole::reftable]));
  chosen.erase(GitRole::reftable);
  edits.is_sha256 = id_bytes_of(repository.read(path_in(edits.folder, "config"))) == git::kSha256Bytes;
  if (chosen.empty()) return {};
  git::Objects objects = TRY(open_objects(edits, tree_, shell_));
  const GitPlanning planning{repository, tree_, objects, files_, plan_, edits};
  const std::map<GitPath, std::string> values = TRY(plan_refs(planning));
  check_worktrees(planning, values);
  for (const GitChange& index : chosen[GitRole::index])
    TRY(plan_index(planning, index, commit_in(values, index.place.folder)));
  TRY(plan_new_packs(planning, chosen[GitRole::object]));
  for (const GitChange& list : chosen[GitRole::shallow]) plan_shallow(list, repository, edits);
  for (const GitChange& file : chosen[GitRole::packed_refs]) {
    const std::string text = repository.read(std::string(file.path));
    edits.repairs_packed_refs = git::without_packed_refs(text, {}) != text;
  }

  const std::string packs = path_in(edits.folder, "objects/pack");
  const auto pack = request_.changes.upper_bound(packs + '/');
  const bool has_packed = pack != request_.changes.end() && is_within(pack->first, packs);
  git::Ids others;
  for (const auto& [ref, value] : values) {
    if (ref.name == "HEAD" && has_packed && !edits.refs.empty())
      others.merge(repository.commits_of_others(ref.folder));
  }
  // In a pack it is the run's, unless someone else has had it checked out.
  edits.is_runs = [others = std::move(others), &changes = request_.changes, &tree = tree_,
                   folder = edits.folder, has_packed, is_redo = request_.is_redo](const std::string& commit) {
    const std::string path = path_of_loose_object(folder, commit);
    if (const Change* loose = find_change(changes, path)) return was_made(loose);
    return is_redo || (has_packed && !others.contains(commit) && !tree.status_of(path).exists());
  };
  return check_is_idle(edits);
}

// A worktree or submodule that stays keeps the file that leads to its git folder.
Result<> GitPlanner::plan_link_file(const GitChange& link) {
  constexpr std::string_view kPrefix = "gitdir:";
  const Workspace& workspace = tree_.workspace();
  const std::string text = tree_.read(link.path, kSmallFileBytes).value_or("");
  const std::string named = policy::absolute_path(workspace.absolute(folder_of(link.path)),
                                                  trim(text.substr(std::min(text.size(), kPrefix.size()))));
  if (!files_.is_spared(path_from(workspace.path(), named))) return files_.add(link.path, *link.change);
  spare_made(std::string(link.path), "");
  return {};
}

Result<> GitPlanner::finish() {
  if (request_.midway != nullptr) {
    for (const auto& [path, change] : *request_.midway) {
      if (path.ends_with(".lock") && was_made(&change) && !request_.changes.contains(path) &&
          folders_.find(path))
        files_.remove(path);
    }
  }
  for (const auto& [folder, changes] : by_folder_) TRY(plan_folder(folder, changes));
  for (const GitChange& link : link_files_) TRY(plan_link_file(link));
  // All at once, since the jail may be the only one that can be had.
  std::vector<std::string> shown;
  for (const auto& [folder, repository] : repositories_) {
    if (repository.chosen.empty()) continue;
    const std::vector<std::string> more = git::object_folders(tree_.workspace().absolute(folder));
    shown.insert(shown.end(), more.begin(), more.end());
  }
  if (const auto opened = shown.empty() ? Result<>{} : shell_.open(tree_.workspace().path(), shown); !opened)
    return fail("nothing was touched, as {}", opened.error().message);
  for (auto& [folder, edits] : edits_) {
    TRY(plan_repository(repositories_.at(folder), edits));
    const bool has_other_work = std::ranges::any_of(edits.made_folders, [&](const std::string& made) {
      const auto below = plan_.files.upper_bound(made + '/');
      return (below != plan_.files.end() && is_within(below->first, made)) || tree_.is_empty_folder(made);
    });
    if (edits.size() > 0 || has_other_work) plan_.repositories.push_back(std::move(edits));
  }
  return {};
}

}  // namespace licol::undo
