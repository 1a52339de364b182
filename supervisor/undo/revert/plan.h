// What an undo would do, worked out without touching anything.
#pragma once

#include <deque>
#include <set>

#include "supervisor/git/objects.h"
#include "supervisor/undo/store/git_paths.h"
#include "supervisor/undo/store/versions.h"

namespace licol::undo {

struct FileEdit {
  Status now;
  const Snapshot* wanted = nullptr;
  const std::string* text = nullptr;  // The result of a merge.
};

// A value is an object id, or "ref: " and a name. It is empty where there is no such ref.
struct RefEdit {
  GitPath ref;
  std::string now;
  std::string wanted;
  std::vector<std::string> others;  // Values that someone else gave it, and that --force overrides.
};

struct ReflogEdit {
  GitPath ref;
  std::vector<std::string> restored;
  std::vector<std::string>
      dropped;           // Malformed ones, and the run's own from the stash, whose reflog is its list.
  std::string unlisted;  // The value of a stash with no list, as `git reflog expire` leaves it.
};

struct IndexEdit {
  std::string git_folder;
  std::map<std::string, std::vector<git::IndexEntry>> entries;  // By path, one for each stage of a merge.
};

// For one repository with its worktrees.
struct GitPlan {
  std::string folder;
  bool is_sha256 = false;
  std::vector<RefEdit> refs;
  std::vector<ReflogEdit> reflogs;
  std::vector<IndexEdit> indexes;
  git::Ids made_shallow;  // By the run.
  git::Ids made_deep;
  // The run has left lines in these that git refuses or misreads.
  bool repairs_packed_refs = false;
  bool repairs_shallow = false;
  std::vector<std::string> made_folders;  // They go if they are empty in the end.
  // Whether the run brought this commit into the repository.
  std::function<bool(const std::string& commit)> is_runs;

  [[nodiscard]] std::size_t size() const;
};

// It points into the changes that it was made from, and has the edits that only --force may make too.
struct UndoPlan {
  std::map<std::string_view, FileEdit> files;
  std::vector<GitPlan> repositories;
  // These name paths, branches and the like, for the user.
  std::set<std::string> conflicts;
  std::set<std::string> lost;    // Each starts with its reason.
  std::set<std::string> spared;  // Conflicts that even --force leaves alone.
  std::set<std::string> notes;

  // What `files` points to, unless the changes have it.
  std::deque<std::string> texts;
  std::deque<Snapshot> snapshots;

  void lose(std::string_view what) {
    lost.insert(fmt::format("its earlier contents were not kept: {}", what));
  }
  void spare(const std::string& label) {
    conflicts.insert(label);
    spared.insert(label);
  }
  [[nodiscard]] bool is_empty() const { return files.empty() && repositories.empty(); }
};

// Gets a word for the work at hand, and how far that has come.
using Progress = std::function<void(std::string_view work, std::size_t done, std::size_t total)>;

struct UndoRequest {
  const Changes& changes;
  std::vector<std::string> paths;   // As `Changes` has them. None means all.
  const Changes* midway = nullptr;  // What a killed undo of the same run changed.
  bool is_redo = false;             // The run was itself an undo.
  Progress progress;
};

// Fails if a copy that it needs is missing or damaged.
Result<UndoPlan> plan_undo(const UndoRequest& request, Versions& versions, git::Shell& shell);

// Such as "branch main goes back to 1a2b3c4".
[[nodiscard]] std::string describe_edit(const RefEdit& edit);
[[nodiscard]] std::string describe_edit(const ReflogEdit& edit);
[[nodiscard]] std::string describe_edit(const IndexEdit& edit);

[[nodiscard]] bool is_chosen(std::string_view path, const std::vector<std::string>& paths);

}  // namespace licol::undo
