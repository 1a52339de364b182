#pragma once

#include "supervisor/undo/revert/ref_planner.h"

namespace licol::undo {

// Plans one index, entry by entry. `head` is the commit that is checked out after the undo.
[[nodiscard]] Result<> plan_index(const GitPlanning& planning, const GitChange& index,
                                  const std::string& head);

}  // namespace licol::undo
