// A stage has git's refs and index to itself. If the user's showed through, a commit on the host would move
// the stage's branch and not its index, and the stage's next commit would take the user's back.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandbox/os/result.h"
#include "supervisor/git/index.h"
#include "supervisor/stage/store/stage.h"
#include "supervisor/undo/store/git_paths.h"

namespace licol::stage {

// The workspace's repository, as a stage has it.
class GitState {
 public:
  // Nothing if the workspace has no repository that a jail sees.
  static std::optional<GitState> of(const Stage& stage);

  // Before a run. Copies the user's refs and index, unless the stage has changed its own, or a file
  // that differs in the two indexes.
  Result<> start_or_follow() const;

  // The commit that is checked out. Empty before the first.
  [[nodiscard]] std::string head() const { return commit_of(own_head(), true); }
  [[nodiscard]] std::string head_at_start() const { return commit_of(own_head(), false); }
  [[nodiscard]] std::optional<git::Index> index_at_start() const;

  [[nodiscard]] bool has_own_stash() const;
  // Those that the stage has made or moved, and whose commit is not the one that is checked out.
  [[nodiscard]] std::vector<std::string> other_changed_branches() const;

  // The host's git folder, with the objects.
  [[nodiscard]] const std::string& folder() const { return folder_; }
  // Where the stage has what it has changed in there.
  [[nodiscard]] std::string upper() const { return join(area_.upper(), inside_); }

 private:
  GitState(const Stage& stage, std::string folder, const std::string& own_folder);

  [[nodiscard]] std::string start() const { return join(area_.start(), inside_); }
  [[nodiscard]] git::Refs packed_refs(bool with_upper) const;
  [[nodiscard]] Result<std::string> read(const std::string& host_path, bool with_upper) const;
  [[nodiscard]] std::string commit_of(const undo::GitPath& name, bool with_upper,
                                      const git::Refs& packed) const;
  [[nodiscard]] std::string commit_of(const undo::GitPath& name, bool with_upper) const {
    return commit_of(name, with_upper, packed_refs(with_upper));
  }
  [[nodiscard]] undo::GitPath own_head() const { return {join(folder_, own_), "HEAD"}; }
  [[nodiscard]] std::optional<git::Index> index_at(const std::string& path) const;
  [[nodiscard]] std::string version_on_host() const;
  Result<bool> drop_refreshed_indexes() const;
  [[nodiscard]] bool has_changed_what_the_host_has() const;

  std::string folder_;
  std::string own_;  // A linked worktree's part of it, as a relative path.
  Area area_;
  std::string inside_;  // From the top of the area to the git folder.
  std::string upper_of_tree_;
  bool is_sha256_;
};

}  // namespace licol::stage
