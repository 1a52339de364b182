#pragma once

#include "supervisor/undo/record/editor.h"
#include "supervisor/undo/revert/plan.h"

namespace licol::undo {

// For the user.
struct Restored {
  std::vector<std::string> notes;  // What has become of branches and commits.
  std::set<std::string> pruned;    // What could not come back, since git has pruned its objects.
};

// Files first, and so git's objects before the refs that lead to them.
Result<Restored> restore(const UndoPlan& plan, const Store& store, Editor& editor, git::Shell& shell,
                         const Progress& progress = {});

}  // namespace licol::undo
