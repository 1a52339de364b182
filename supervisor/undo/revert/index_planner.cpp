#include "sandbox/os/text.h"
#include "supervisor/git/repository.h"
#include "supervisor/undo/revert/git_planner.h"

namespace licol::undo {
namespace {

using Stages = std::vector<git::IndexEntry>;

Stages stages_of(const git::Index& index, const std::string& path) {
  return {std::ranges::lower_bound(index.entries, path, {}, &git::IndexEntry::path),
          std::ranges::upper_bound(index.entries, path, {}, &git::IndexEntry::path)};
}

std::set<std::string> paths_that_differ(const git::Index& one, const git::Index& other) {
  std::vector<git::IndexEntry> entries;
  const auto key = [](const git::IndexEntry& entry) {
    return std::tuple<const std::string&, unsigned, const std::string&, std::uint32_t, std::uint32_t>(
        entry.path, entry.stage(), entry.id, entry.mode, entry.flags);
  };
  std::ranges::set_symmetric_difference(one.entries, other.entries, std::back_inserter(entries), {}, key,
                                        key);
  std::set<std::string> paths;
  for (git::IndexEntry& entry : entries) paths.insert(std::move(entry.path));
  return paths;
}

bool is_in_commit(const std::string& path, const Stages& stages, const git::TreeEntries& files) {
  const auto file = files.find(path);
  if (file == files.end()) return stages.empty();
  return stages.size() == 1 && stages[0].stage() == 0 &&
         git::TreeEntry{stages[0].mode, stages[0].id} == file->second;
}

class IndexPlanner : GitPlanning {
 public:
  IndexPlanner(const GitPlanning& planning, const GitChange& index, std::string head, git::Index now)
      : GitPlanning(planning), index_(index), head_(std::move(head)), now_(std::move(now)) {}

  Result<> plan_all() {
    const std::vector<Segment> segments = index_.change->segments();
    for (auto segment = segments.rbegin(); segment != segments.rend(); ++segment) TRY(take_out(*segment));
    std::erase_if(wanted_, [&](const auto& entry) { return entry.second == stages_of(now_, entry.first); });
    std::vector<std::string> clashing;
    for (const auto& [path, stages] : wanted_) {
      if (!stages.empty() && clashes(path)) clashing.push_back(path);
    }
    for (const std::string& path : clashing) {
      wanted_.erase(path);
      plan.spare(label_of(path));
    }
    if (!wanted_.empty() || has_runs_cached_trees_)
      edits.indexes.push_back({index_.place.folder, std::move(wanted_)});
    return {};
  }

 private:
  [[nodiscard]] std::string label_of(const std::string& path) const {
    return fmt::format("what is staged for {}{}", path, describe_place(index_.place.folder));
  }

  [[nodiscard]] Stages current(const std::string& path) const {
    const auto planned = wanted_.find(path);
    return planned != wanted_.end() ? planned->second : stages_of(now_, path);
  }

  Result<bool> is_in(const std::string& commit, const std::string& path, const Stages& stages) {
    if (!commits_.contains(commit)) {
      git::TreeEntries files_of_commit = TRY(objects.files_of(commit));
      commits_[commit] = std::move(files_of_commit);
    }
    return is_in_commit(path, stages, commits_.at(commit));
  }

  // Taking such an entry back would make the next commit revert the user's.
  Result<bool> is_committed_since(const std::optional<std::string>& start, const std::string& path,
                                  const Stages& stages) {
    if (start == head_) return false;
    const bool is_in_head = TRY(is_in(head_, path, stages));
    if (!is_in_head || !start) return is_in_head;
    const bool was_in_start = TRY(is_in(*start, path, stages));
    return !was_in_start;
  }

  // Without the index as the run left it, as in version 1, an entry is the run's if its object is, or if it
  // is from a commit that the undo takes back.
  Result<bool> looks_like_runs(const std::string& path, const Stages& stages) {
    if (std::ranges::any_of(stages, [&](const auto& entry) { return changes.has_made_object(entry.id); }))
      return true;
    const std::string checked_out = changes.refs.commit_of(tree, {index_.place.folder, "HEAD"});
    return checked_out == head_ ? false : is_in(checked_out, path, stages);
  }

  // The commit that was checked out before the run came to it. `git commit -a` writes the index last.
  [[nodiscard]] std::optional<std::string> start_of(const Segment& segment) const {
    std::optional<std::string> start = segment.before->details().ref;
    for (auto move = checkouts_.moves.rbegin(); move != checkouts_.moves.rend(); ++move) {
      if (start && move->after == start) start = move->before;
    }
    return start;
  }

  // The run's commits are not on the branch that goes back, but on the one that the user has switched to.
  void check_file(const std::string& path) {
    const std::string& folder = index_.place.folder;
    const bool is_own = tree.workspace().absolute(folder) == git::own_folder_of(tree.workspace().path());
    const std::string file = path_in(is_own ? "" : folder_of(folder), path);
    const bool has_moved_head =
        !checkouts_.moves.empty() && checkouts_.moves.front().before != checkouts_.moves.back().after;
    if (has_moved_head && (is_own || name_of(folder) == ".git") && plan.files.contains(file))
      plan.conflicts.insert(file + " (the commit that is now checked out has the run's version)");
  }

  Result<> take_out(const Segment& segment) {
    const std::string bytes = TRY(changes.read_before(index_.path, segment));
    const auto before = changes.parse_index(bytes, index_.place.folder);
    const auto after = changes.parse_index(changes.read_after(index_.path, segment), index_.place.folder);
    if (!before) return {};  // git could not have read it either.
    // A jail could have forged them, and git carries them on from index to index.
    if (after && !after->cached_trees.empty() && after->cached_trees != before->cached_trees &&
        !now_.cached_trees.empty())
      has_runs_cached_trees_ = true;
    const std::optional<std::string> start = start_of(segment);
    for (const std::string& path : paths_that_differ(*before, after ? *after : now_)) {
      const Stages stages = current(path);
      Stages earlier = stages_of(*before, path);
      if (stages == earlier) continue;
      const bool is_committed = TRY(is_committed_since(start, path, stages));
      const bool is_runs =
          TRY(after ? Result<bool>(stages == stages_of(*after, path)) : looks_like_runs(path, stages));
      if (is_committed) check_file(path);
      if (is_committed || (!is_runs && !after)) continue;
      if (!is_runs) plan.conflicts.insert(label_of(path));
      wanted_[path] = std::move(earlier);
    }
    return {};
  }

  // A path cannot be both a file and a folder.
  [[nodiscard]] bool clashes(const std::string& path) const {
    const auto stays = [&](const std::string& other) {
      return !wanted_.contains(other) && !stages_of(now_, other).empty();
    };
    for (std::string above = folder_of(path); !above.empty(); above = folder_of(above)) {
      if (stays(above)) return true;
    }
    for (auto below = std::ranges::lower_bound(now_.entries, path + '/', {}, &git::IndexEntry::path);
         below != now_.entries.end() && is_within(below->path, path); ++below) {
      if (stays(below->path)) return true;
    }
    return false;
  }

  const GitChange& index_;
  std::string head_;
  git::Index now_;
  RepositoryChanges::Checkouts checkouts_ = changes.checkouts_in(index_.place.folder);
  bool has_runs_cached_trees_ = false;
  std::map<std::string, Stages> wanted_;
  std::map<std::string, git::TreeEntries> commits_;
};

}  // namespace

Result<> plan_index(const GitPlanning& planning, const GitChange& index, const std::string& head) {
  const std::string& folder = index.place.folder;
  const Snapshot now = TRY(planning.tree.capture(index.path, HostTree::Digesting::take));
  auto parsed = planning.changes.parse_index(
      now.status.exists() ? planning.tree.read(index.path, kMostGitFileBytes) : "", folder);
  // git refuses an empty file.
  if (parsed && (!now.status.exists() || now.status.size > 0))
    return IndexPlanner(planning, index, head, std::move(*parsed)).plan_all();
  if (is_as_left(now, index.change->after)) return planning.files.add_if_as_left(index.path, *index.change);
  planning.plan.spare(fmt::format("what is staged{}, which licol cannot read", describe_place(folder)));
  return {};
}

}  // namespace licol::undo
