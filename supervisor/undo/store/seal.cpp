#include "supervisor/undo/store/seal.h"

#include "supervisor/undo/store/git_paths.h"
#include "supervisor/undo/store/versions.h"

namespace licol::undo {
namespace {

class Sealer {
 public:
  Sealer(HostTree& tree, Store& store) : tree_(tree), store_(store), versions_(tree, store) {}

  Result<> seal(std::vector<PathChange>& changes) {
    for (const PathChange& change : changes) {
      if (change.after.is_file()) holders_.emplace(change.after.status.inode, &change);
    }
    for (PathChange& change : changes) {
      if (change.before.is_file()) TRY(find_contents(change));
    }
    std::erase_if(changes, [&](const PathChange& change) {
      const bool is_dropped = is_no_change(change.before, change.after) || is_refreshed_index(change);
      if (is_dropped && change.before.is_file())
        spare_.emplace(change.before.number, change.before.status.inode);
      // Other names of the file share what was written.
      if (is_dropped && change.after.status.links == 1) spare_written_.push_back(change.after);
      return is_dropped;
    });
    for (const PathChange& change : changes) spare_.erase(change.before.number);
    return {};
  }

  // Only once the result is stored: without them, sealing again would take those files for lost.
  void drop_spare_copies() {
    for (const auto& [number, original] : spare_) store_.drop(number, original);
    for (Snapshot& after : spare_written_) store_.drop_written(after);
  }

 private:
  Result<> find_contents(PathChange& change) {
    Snapshot& before = change.before;
    const auto holder = holders_.find(before.status.inode);
    Status saved = store_.status_of(before.number);
    // Killed between the link and the removal.
    if (before.status.links == 1 && saved.inode == before.status.inode && saved.links > 1 &&
        holder != holders_.end()) {
      store_.drop(before.number, before.status.inode);
      saved = {};
    }
    if (saved.exists()) return describe_copy(before, saved, change.after);
    const bool is_in_place = change.after.is_file() && change.after.status.inode == before.status.inode;
    const Snapshot* now = is_in_place                ? &change.after
                          : holder == holders_.end() ? nullptr
                                                     : &holder->second->after;
    const bool was_not_written =
        now != nullptr && now->status.size == before.status.size &&
        (store_.keeps() ? !store_.is_lost(before) : now->status.modified == before.status.modified);
    before.contents = !was_not_written ? Contents::lost : is_in_place ? Contents::unchanged : Contents::saved;
    if (was_not_written) before.digest = now->digest;
    if (before.contents == Contents::saved) TRY(save_moved(before, *holder->second));
    return {};
  }

  // So that undo can tell whether the copy is still what it was.
  Result<> describe_copy(Snapshot& before, const Status& saved, const Snapshot& after) {
    const bool is_link = saved.inode == before.status.inode;
    // Someone was adding to it while it was copied.
    if (!is_link && saved.size > before.status.size) before.status.size = saved.size;
    if (saved.size != before.status.size) return {};
    if (saved.links == 1 && saved.modified != before.status.modified) {
      const auto [folder, name] = store_.name_of(before.number);
      TRY(set_modified(folder, name, before.status.modified));
    }
    // Reading all that `rm -r` has removed would take longer than removing it did.
    const bool is_worth_reading = !is_link || (after.digest.is_known() && after.status.size == saved.size);
    if (!before.digest.is_known() && is_worth_reading && tree_.may_digest(saved.size))
      before.digest = store_.digest_of_copy(before.number);
    return {};
  }

  // The file is still in the workspace, where the user may change it.
  Result<> save_moved(Snapshot& before, const PathChange& holder) {
    const Need need = before.ignored_length > 0 ? Need::ignored : Need::moved;
    const Status now = tree_.status_of(holder.path);
    bool is_kept = false;
    if (!is_untouched(holder.after.status, now)) {
      const auto contents = store_.read_written(holder.after);
      is_kept = contents && store_.put(before.number, *contents);
    } else if (store_.keeps()) {
      const Name file = TRY(tree_.find(holder.path));
      is_kept =
          (before.status.links > 1 && need == Need::ignored && store_.link(before.number, file, need)) ||
          store_.copy(before.number, file, need).value_or(false);
      if (is_kept && before.status.links > 1 && need != Need::ignored)
        store_.link_beside_copy(before.number, file);
    }
    if (is_kept) return describe_copy(before, store_.status_of(before.number), {});
    before.contents = now.inode == before.status.inode ? Contents::moved : Contents::lost;
    before.set_target(holder.path);
    return {};
  }

  // `git status` writes the index anew, with nothing changed but what it remembers of the files.
  bool is_refreshed_index(const PathChange& change) {
    if (!change.before.is_file() || !change.after.is_file() || !change.path.ends_with("index")) return false;
    const std::optional<GitPath> in_git = find_git_path(change.path, tree_);
    if (!in_git || in_git->role() != GitRole::index) return false;
    const auto read = [&](const std::string& path) {
      return tree_.read(path, kMostGitFileBytes).value_or("");
    };
    const auto before =
        index_in(versions_.before(change.path, {&change.before, &change.after}, kMostGitFileBytes),
                 in_git->folder, read);
    const auto after =
        index_in(versions_.after(change.path, change.after, kMostGitFileBytes), in_git->folder, read);
    return before && after && before->entries == after->entries &&
           (after->cached_trees.empty() || after->cached_trees == before->cached_trees);
  }

  HostTree& tree_;
  Store& store_;
  Versions versions_;
  std::map<Inode, const PathChange*> holders_;
  std::map<std::uint64_t, Inode> spare_;
  std::vector<Snapshot> spare_written_;
};

}  // namespace

Result<std::vector<PathChange>> seal(std::vector<PathChange> changes, const std::string& folder,
                                     const Part& part, HostTree& tree, Store& store) {
  Sealer sealer(tree, store);
  TRY(sealer.seal(changes));
  // On a full disk the log stays, and gives the same result again.
  if (write_part(folder, part, changes)) sealer.drop_spare_copies();
  return changes;
}

}  // namespace licol::undo
