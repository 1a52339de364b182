#pragma once

#include "supervisor/undo/plan.h"
#include "supervisor/undo/recorder.h"

namespace licol::undo {

// Takes the plan's steps. With no recorder the undo cannot itself be undone, and needs next to no room.
[[nodiscard]] Result<> restore(const std::string& workspace, const Store& store, const Plan& plan,
                               Recorder* recorder);

}  // namespace licol::undo
