// The host's files, by the paths that undo keeps. A jail wrote them, so no link is ever followed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandbox/os/unlock.h"
#include "supervisor/undo/store/snapshot.h"

namespace licol::undo {

// A larger file is known by its size and time alone.
constexpr std::uint64_t kMostDigestedBytes = 64 << 20;
// So are all files once this much has been read, since holes cost a jail nothing.
constexpr std::uint64_t kDigestBudget = 1 << 30;

// It is held open, so that it can be renamed meanwhile.
class Workspace {
 public:
  static Result<Workspace> open(const std::string& path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Fd& folder() const { return folder_; }
  // From a path as `Changes` has it.
  [[nodiscard]] std::string absolute(std::string_view path) const;

 private:
  Workspace(std::string path, Fd folder) : path_(std::move(path)), folder_(std::move(folder)) {}

  std::string path_;
  Fd folder_;
};

// An absolute path as `Changes` has it.
[[nodiscard]] std::string path_from(const std::string& workspace, std::string_view absolute);
// These three are for such paths. Above both the workspace and the root is the empty path.
[[nodiscard]] std::string folder_of(std::string_view path);
[[nodiscard]] std::string path_in(std::string_view folder, std::string_view name);
[[nodiscard]] bool is_inside(std::string_view path, std::string_view folder);

// A name in a folder that stays open, and unlocked, until the tree is asked for another.
struct Name {
  int folder = -1;
  std::string name;
};

// For one thread.
class HostTree {
 public:
  // It lends itself `rights` on the folders where a jail has taken them. With none, it never changes a mode,
  // and so can be used while the jail may be doing that.
  explicit HostTree(const Workspace& workspace, mode_t rights = S_IXUSR)
      : workspace_(workspace), rights_(rights) {}

  [[nodiscard]] const Workspace& workspace() const { return workspace_; }

  // Fails with ENOENT if a folder on the way is missing or is something else.
  Result<Name> find(std::string_view path);
  // Gives back what it has borrowed, and forgets the last folder, which may since have been replaced.
  void leave();

  enum class Digesting : std::uint8_t { skip, take };
  Result<Snapshot> capture(std::string_view path, Digesting digesting);
  // What cannot be examined counts as missing.
  [[nodiscard]] Status status_of(std::string_view path);
  [[nodiscard]] bool is_empty_folder(std::string_view path);
  Result<Fd> open_to_read(std::string_view path);
  Result<std::string> read(std::string_view path, std::size_t most_bytes);
  // Whether a file of this size may still be read for its digest. It then counts against the budget.
  [[nodiscard]] bool may_digest(std::uint64_t size);

 private:
  Result<> enter(const std::string& folder);

  const Workspace& workspace_;
  mode_t rights_;
  std::uint64_t digest_budget_ = kDigestBudget;
  std::optional<std::string> entered_;
  Fd folder_;
  std::vector<Unlocked> unlocked_;
};

}  // namespace licol::undo
