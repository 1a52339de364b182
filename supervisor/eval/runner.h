// Runs trials side by side, tells of each, and leaves nothing of them behind.
#pragma once

#include "supervisor/eval/trial.h"

namespace licol::eval {

// Fills in their results. Returns the signal that cut the work short, or 0.
Result<int> run_trials(const TrialContext& shared, std::span<Trial> trials);

}  // namespace licol::eval
