// Moving a branch changes what a work tree has checked out. That is safe only where the undo also takes that
// work tree's files and index back.
#pragma once

#include "supervisor/undo/revert/ref_planner.h"

namespace licol::undo {

// Adds a conflict for each work tree that has gone its own way. `afterwards` has each ref's value after the
// undo.
void check_worktrees(const GitPlanning& planning, const std::map<GitPath, std::string>& afterwards);

// The commit that is checked out there, given those values.
[[nodiscard]] std::string commit_in(const std::map<GitPath, std::string>& values,
                                    const std::string& git_folder);

}  // namespace licol::undo
