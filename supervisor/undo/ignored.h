#pragma once

#include <set>
#include <string>

#include "supervisor/undo/tree.h"

namespace licol::undo {

// The changed paths that git would not show: those in a `.git`, and those that it ignores and does not track.
[[nodiscard]] std::set<std::string> hidden_from_git(Tree& tree, const std::string& workspace,
                                                    const Changes& changes,
                                                    const std::string& users_ignore_list);

}  // namespace licol::undo
