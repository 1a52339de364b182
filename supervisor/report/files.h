// A run's changed files, in the order in which a reviewer should look at them.
#pragma once

#include "supervisor/undo/store/changes.h"

namespace licol::report {

enum class Group : std::uint8_t { runs_later, source, generated };

struct ChangedFile {
  std::string path;
  std::string change;           // "created", "modified" or "deleted".
  std::string_view runs_later;  // Why the host may run it, if it may.
  std::size_t folded = 0;       // If not 0, `path` is a folder that stands for this many files.

  [[nodiscard]] Group group() const {
    return folded > 0 ? Group::generated : runs_later.empty() ? Group::source : Group::runs_later;
  }
};

// Source files that the host may run come first, and folders of generated files last.
[[nodiscard]] std::vector<ChangedFile> rank_files(const undo::Changes& changes);

}  // namespace licol::report
