// Carries a plan out in the workspace.
#pragma once

#include "supervisor/stage/apply/tree_plan.h"
#include "supervisor/undo/record/editor.h"

namespace licol::stage {

// Before anything is touched: fails if the workspace has changed since the plan was made, or lacks the room.
Result<> check_can_write(const TreePlan& plan, const Bases& bases);

// A killed apply may have left a file under its passing name.
void remove_passing_files(const TreePlan& plan, const Bases& bases, const undo::Changes& changes);

// Each file is replaced in one step. If it is killed, a new plan has what is left to do.
Result<> write_tree(const TreePlan& plan, const Bases& bases, const HostRules& rules, undo::Editor& editor);

}  // namespace licol::stage
