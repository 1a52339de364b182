// The workspace as it was before some changes, and as they left it.
#pragma once

#include "supervisor/undo/store/versions.h"

namespace licol::patch {

enum class Side : std::uint8_t { before, after };

// What those changes did not touch is taken as it is now. Paths are as `undo::Changes` has them.
struct Sides {
  // A file's contents, an empty text for a folder, and nothing for what is missing.
  [[nodiscard]] std::optional<std::string> read(Side side, const std::string& path,
                                                std::size_t most_bytes) const;
  [[nodiscard]] std::string read_git_file(Side side, const std::string& path) const;
  [[nodiscard]] std::optional<git::Index> read_index(Side side, const std::string& git_folder) const;
  // That of the work tree at this path, as it is now.
  [[nodiscard]] std::string git_folder_of(const std::string& top) const;

  const undo::Changes& changes;
  undo::Versions& versions;
};

}  // namespace licol::patch
