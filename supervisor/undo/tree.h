// The workspace on the host. A jail wrote it, so no link in it is ever followed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandbox/os/unlock.h"
#include "supervisor/undo/image.h"

namespace licol::undo {

// A larger file is known by its size and time alone.
constexpr std::uint64_t kMostDigestedBytes = 64 << 20;
// So are all files once this much has been read, since holes cost a jail nothing.
constexpr std::uint64_t kDigestBudget = 1 << 30;

// A name in a folder that stays open, and unlocked, until the tree is asked for another.
struct Name {
  int folder = -1;
  std::string name;
};

// For one thread. Paths are from the workspace, whose own is empty.
class Tree {
 public:
  // `above` is the folder that holds the workspace, and must outlive this.
  Tree(const Fd& above, const std::string& workspace, mode_t rights = S_IXUSR);

  // Fails with ENOENT if a folder on the way is missing or is something else.
  [[nodiscard]] Result<Name> find(const std::string& path);

  enum class Digest : std::uint8_t { skip, take };
  [[nodiscard]] Result<Image> capture(const std::string& path, Digest digest);
  [[nodiscard]] Result<Fd> open_to_read(const std::string& path);

 private:
  void leave();

  int above_;
  std::string top_;
  mode_t rights_;
  std::uint64_t digest_budget_ = kDigestBudget;
  std::optional<std::string> entered_;
  Fd folder_;
  std::vector<Unlocked> unlocked_;
};

[[nodiscard]] Result<Fd> open_above(const std::string& workspace);

[[nodiscard]] Result<std::string> digest_of(const Fd& file);

// Of a path from the workspace.
[[nodiscard]] inline std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "" : path.substr(0, slash);
}

}  // namespace licol::undo
