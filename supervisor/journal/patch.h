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
  bool is_own = false;  // This process is its supervisor.
};

struct Omissions {
  std::vector<std::string> notes;
  bool has_failures = false;  // Not only what git ignores is left out.
};

// `write` gets it file by file.
[[nodiscard]] Result<Omissions> write_patch(const Patched& source, const undo::Changes& changes,
                                            const std::function<Result<>(const std::string&)>& write);

}  // namespace licol::journal
