// A run's changes as a patch that `git apply` takes.
#pragma once

#include <functional>

#include "supervisor/journal/runs.h"
#include "supervisor/undo/changes.h"

namespace licol::journal {

struct Patched {
  const Account& account;
  const Run& run;
  const std::string& workspace;
  bool is_own = false;                                 // This process is its supervisor.
  std::function<bool(const std::string& path)> wants;  // Every path, if empty.
};

struct Omissions {
  std::vector<std::string> notes;
  bool has_failures = false;  // Not only what git ignores is left out.
};

// Gets it file by file.
using PatchWriter = std::function<Result<>(const std::string& path, const std::string& patch)>;

[[nodiscard]] Result<Omissions> write_patch(const Patched& source, const undo::Changes& changes,
                                            const PatchWriter& write);

}  // namespace licol::journal
