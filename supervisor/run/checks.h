// `[verify]`: the supervisor's own checks, once nothing else of the run is alive.
#pragma once

#include "supervisor/run/run.h"

namespace licol {

// Runs each, with its output going to the observer, and returns the run's ending by them.
[[nodiscard]] journal::Ending run_checks(Run& run, const JailHandle& jail, RunObserver& observer,
                                         const Fd& interrupted);

}  // namespace licol
