// A run's changed files, in the order in which a reviewer should look at them.
#pragma once

#include "supervisor/undo/changes.h"

namespace licol::report {

struct ChangedFile {
  std::string path;
  std::string change;           // "created", "modified" or "deleted".
  std::string_view runs_later;  // Why the host may run it, if it may.
  std::size_t folded = 0;       // If not 0, `path` is a folder that stands for this many files.
};

// Those that the host may run come first. `.git` and each dependency folder are one entry.
[[nodiscard]] std::vector<ChangedFile> rank_files(const undo::Changes& changes);

}  // namespace licol::report
