// A repository's other worktrees. Their records lie in the git folder that a jail shares with them.
#pragma once

#include "supervisor/view/layout.h"

namespace licol::view {

// git takes a worktree whose `.git` file is missing for one that can be pruned. So each that the jail does
// not see gets such a file, and nothing else. Returns whether there are any that the jail cannot write.
bool add_other_worktrees(Layout& layout, const std::string& git_folder);

// Whether this path has the HEAD, index or other state of a worktree that the jail cannot write.
[[nodiscard]] bool is_other_worktrees(const Layout& layout, const std::string& shared_git_folder,
                                      const std::string& path);

}  // namespace licol::view
