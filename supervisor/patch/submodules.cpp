#include "supervisor/patch/submodules.h"

#include "sandbox/os/text.h"
#include "supervisor/git/objects.h"
#include "supervisor/git/repository.h"
#include "supervisor/undo/store/git_paths.h"

namespace licol::patch {
namespace {

std::string checked_out(const Sides& sides, Side side, const std::string& git_folder) {
  return undo::follow_ref({git_folder, "HEAD"}, [&](const undo::GitPath& ref) {
    if (const auto loose = sides.read(side, ref.path(), undo::kMostGitFileBytes))
      return std::string(trim(*loose));
    return value_of(
        git::parse_packed_refs(sides.read_git_file(side, undo::path_in(ref.folder, "packed-refs"))),
        ref.name);
  });
}

// Those of a submodule inside it are that one's business.
bool matches(const Sides& sides, const std::string& top, const git::TreeEntries& files, bool is_sha256) {
  const auto is_in_submodule = [&](std::string inner) {
    while (!inner.empty() && !files.contains(inner)) inner = undo::folder_of(inner);
    return !inner.empty() && files.at(inner).mode == git::kSubmoduleMode;
  };
  for (auto next = sides.changes.lower_bound(top + '/');
       next != sides.changes.end() && is_within(next->first, top); ++next) {
    const auto& [path, change] = *next;
    const std::string inner = relative_to(path, top);
    const auto file = files.find(inner);
    const bool is_there = change.after.status.exists() && !change.after.is_folder();
    if (contains(split(inner, "/"), ".git") || is_in_submodule(inner)) continue;
    if (file == files.end() && (!is_there || change.before.ignored_length > 0)) continue;
    if (file == files.end() || !is_there) return false;
    const std::string contents =
        change.after.is_file() ? sides.read_git_file(Side::after, path) : change.after.details().target;
    if (git::object_id(contents, is_sha256) != file->second.id) return false;
  }
  return true;
}

Result<bool> is_whole(const Sides& sides, const Submodule& submodule, const std::string& git_folder,
                      git::Shell& shell) {
  undo::HostTree& tree = sides.versions.tree();
  const bool is_sha256 = submodule.after.size() == 2 * git::kSha256Bytes;
  git::Objects objects(shell, tree.workspace().absolute(git_folder), is_sha256);
  // With the folder that the other submodules' are in, since the jail may be the only one that can be had.
  std::vector<std::string> folders = objects.folders();
  folders.insert(folders.begin(), tree.workspace().absolute(undo::common_folder_of(sides.git_folder_of(""))));
  TRY(shell.open(tree.workspace().path(), folders));
  git::Ids published{submodule.before};
  for (const auto& [ref, value] : undo::RefReader().all_in(tree, git_folder)) {
    if (ref.name.starts_with("refs/remotes/") || ref.name.starts_with("refs/tags/")) published.insert(value);
  }
  for (const std::string_view line :
       split(sides.read_git_file(Side::after, undo::path_in(git_folder, "FETCH_HEAD")), "\n"))
    published.emplace(line.substr(0, line.find('\t')));
  const git::Ids own = TRY(objects.commits_only_in(submodule.after, published));
  const git::TreeEntries files = TRY(objects.files_of(submodule.after));
  return own.empty() && matches(sides, submodule.path, files, is_sha256);
}

}  // namespace

Result<std::vector<Submodule>> find_submodules(const Sides& sides, git::Shell& shell) {
  std::vector<Submodule> changed;
  if (!sides.changes.contains(".gitmodules") && !sides.versions.tree().status_of(".gitmodules").exists())
    return changed;
  std::map<std::string, Submodule> all;
  for (const Side side : {Side::before, Side::after}) {
    const git::Index index = sides.read_index(side, sides.git_folder_of("")).value_or(git::Index{});
    for (const git::IndexEntry& entry : index.entries) {
      if (entry.mode != git::kSubmoduleMode || entry.path.starts_with('/') ||
          contains(split(entry.path, "/"), ".."))
        continue;
      Submodule& submodule = all.try_emplace(entry.path, Submodule{entry.path}).first->second;
      (side == Side::before ? submodule.before : submodule.after) = entry.id;
    }
  }
  for (auto& [path, submodule] : all) {
    const std::string git_folder = sides.git_folder_of(path);
    // A link or a `.git` file could lead to any repository of the user's.
    if (git_folder.starts_with('/') &&
        !is_within(git_folder, undo::common_folder_of(sides.git_folder_of(""))))
      continue;
    const std::string head = submodule.after.empty() ? "" : checked_out(sides, Side::after, git_folder);
    const auto inner = sides.changes.lower_bound(path + '/');
    const bool has_changed_files = inner != sides.changes.end() && is_within(inner->first, path);
    // What was checked is what is checked out, whether or not that is staged.
    if (!head.empty() && head != checked_out(sides, Side::before, git_folder)) submodule.after = head;
    if (submodule.before == submodule.after && !has_changed_files) continue;
    if (!head.empty()) submodule.is_whole = TRY(is_whole(sides, submodule, git_folder, shell));
    changed.push_back(std::move(submodule));
  }
  return changed;
}

}  // namespace licol::patch
