// Which changes to a repository's configuration make the host's git run nothing new.
#pragma once

#include "supervisor/git/config.h"

namespace licol::git {

// The key of the first entry that was added, removed, changed or moved and is not on the list.
// `core.worktree` is on it: the caller has to judge where that leads.
[[nodiscard]] std::optional<std::string> first_harmful_change(Config before, Config after);

}  // namespace licol::git
