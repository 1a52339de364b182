// A run's changes to git's own files.
#pragma once

#include "supervisor/git/objects.h"
#include "supervisor/undo/store/git_paths.h"
#include "supervisor/undo/store/versions.h"

namespace licol::undo {

struct GitChange {
  GitPath place;
  std::string_view path;
  const Change* change = nullptr;
};

// Null if the run has not changed the path.
[[nodiscard]] const Change* find_change(const Changes& changes, const std::string& path);
[[nodiscard]] bool was_made(const Change* change);

// Knows a git folder also if the run has removed it, or if it has gone since.
class GitFolders {
 public:
  GitFolders(const Changes& changes, HostTree& tree) : changes_(changes), tree_(tree) {}

  [[nodiscard]] std::optional<GitPath> find(std::string_view path);

 private:
  const Changes& changes_;
  HostTree& tree_;
  std::map<std::string, bool> verdicts_;
};

// What the run changed in one repository and its worktrees.
class RepositoryChanges {
 public:
  RepositoryChanges(std::string common_folder, const Changes& changes, Versions& versions)
      : folder(std::move(common_folder)), changes_(changes), versions_(versions) {}

  struct RefMove {
    std::string before;
    std::optional<std::string> after;  // Not always known for undo data of version 1.
  };

  // What the run added to the reflog of one work tree's HEAD.
  struct Checkouts {
    std::vector<RefMove> moves;  // From commit to commit. An empty one is before the first commit.
    std::string last_before_run;
    bool are_known = true;
  };

  [[nodiscard]] Checkouts checkouts_in(const std::string& git_folder) const;
  // Those that the rest of that reflog has.
  [[nodiscard]] git::Ids commits_of_others(const std::string& git_folder) const;
  // Each ref's moves, in their order.
  Result<std::map<GitPath, std::vector<RefMove>>> ref_moves();
  [[nodiscard]] const Change* change_of(const std::string& path) const { return find_change(changes_, path); }
  [[nodiscard]] bool has_made_object(const std::string& id) const;

  // Empty if it is missing.
  [[nodiscard]] std::string read(const std::string& path) const;
  Result<std::string> read_before(std::string_view path, const Segment& segment) const;
  Result<std::string> read_after(std::string_view path, const Segment& segment) const;
  [[nodiscard]] std::optional<git::Index> parse_index(const Result<std::string>& bytes,
                                                      const std::string& git_folder) const;

  const std::string folder;
  std::map<GitRole, std::vector<GitChange>> chosen;
  RefReader refs;
  bool is_undos = false;  // The run was itself an undo.

 private:
  struct Packed {
    git::Refs before;
    std::optional<git::Refs> after;
    bool is_changed = false;
  };

  Result<Packed> read_packed();
  Result<RefMove> move_of(const GitChange& ref, const Segment& segment, const Packed& packed);
  [[nodiscard]] std::optional<std::string> first_value_in_reflog(const GitPath& ref) const;

  const Changes& changes_;
  Versions& versions_;
};

[[nodiscard]] std::string path_of_loose_object(const std::string& git_folder, const std::string& id);

// False if they are only what git leaves behind when it is asked something: a refreshed index, FETCH_HEAD,
// objects that nothing leads to.
[[nodiscard]] bool has_effect(const Changes& changes, Versions& versions);

}  // namespace licol::undo
