// What a path is to git.
#pragma once

#include <functional>

#include "supervisor/git/refs.h"
#include "supervisor/undo/store/host_tree.h"

namespace licol::undo {

// Of an index, a list of packed refs or a reflog.
constexpr std::size_t kMostGitFileBytes = 256 << 20;

constexpr std::string_view kStash = "refs/stash";
constexpr std::string_view kUndoLogMessage = "\tlicol undo\n";

enum class GitRole : std::uint8_t {
  object,  // What refs and the index lead to: loose or packed, large files' too, and a shared index.
  ref,     // HEAD, or a loose ref.
  packed_refs,
  reflog,
  reftable,
  index,
  shallow,
  cache,    // git can do without it, and trips over one that is out of date.
  scratch,  // What the last command left for the next, such as ORIG_HEAD.
  other,    // Settings, locks, and the state of a merge or rebase.
};

struct GitPath {
  std::string folder;  // The git folder, as `Changes` has it.
  std::string name;    // From there.

  [[nodiscard]] GitRole role() const;
  [[nodiscard]] std::string path() const { return path_in(folder, name); }
  [[nodiscard]] std::string reflog() const { return path_in(folder, "logs/" + name); }
  bool operator<(const GitPath& other) const {
    return std::tie(folder, name) < std::tie(other.folder, other.name);
  }
};

using Exists = std::function<bool(const std::string& path)>;

// Also a linked worktree's, a submodule's and a bare one.
[[nodiscard]] bool is_git_folder(const std::string& folder, const Exists& exists);
// Within the innermost git folder.
[[nodiscard]] std::optional<GitPath> find_git_path(std::string_view path, const Exists& is_git_folder);
// The same on the disk. It is quick, as it may miss what has the role `scratch` or `other`.
[[nodiscard]] std::optional<GitPath> find_git_path(std::string_view path, HostTree& tree);
// By its name alone, for a loose object or a file of a pack.
[[nodiscard]] std::optional<std::string> git_folder_of_object(const std::string& path);
// The one with the objects and the shared refs.
[[nodiscard]] std::string common_folder_of(const std::string& git_folder);
[[nodiscard]] std::size_t id_bytes_of(std::string_view config);

// For the user, such as "the repository vendor/lib" and "branch main".
[[nodiscard]] std::string describe_repository(const std::string& git_folder);
[[nodiscard]] std::string describe_ref(const GitPath& ref);
// Such as " in the repository vendor/lib". Empty for the workspace's own.
[[nodiscard]] std::string describe_place(const std::string& git_folder);

// Reads refs from the disk. For one thread at a time.
class RefReader {
 public:
  // From the loose file, or else the packed one. Empty if there is no such ref.
  [[nodiscard]] std::string value_of(HostTree& tree, const GitPath& ref);
  // With symbolic refs followed.
  [[nodiscard]] std::string commit_of(HostTree& tree, GitPath ref);
  // Those of a common git folder and of its worktrees, with each one's HEAD.
  [[nodiscard]] std::map<GitPath, std::string> all_in(HostTree& tree, const std::string& git_folder);
  [[nodiscard]] std::shared_ptr<const git::Refs> packed_in(HostTree& tree, const std::string& git_folder);

 private:
  std::string packed_path_;
  Status packed_status_;
  std::shared_ptr<const git::Refs> packed_;
};

// The object id that a ref leads to, or an empty text, given a way to find values.
[[nodiscard]] std::string follow_ref(GitPath ref, const std::function<std::string(const GitPath&)>& value_of);

}  // namespace licol::undo
