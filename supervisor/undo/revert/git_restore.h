#pragma once

#include "supervisor/undo/revert/restore.h"

namespace licol::undo {

// Once the objects are back. It puts nothing in place that leads to a missing one.
Result<> restore_repository(const GitPlan& edits, Editor& editor, git::Shell& shell, Restored& restored);

}  // namespace licol::undo
