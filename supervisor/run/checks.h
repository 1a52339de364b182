// `[verify]`: the supervisor's own checks, once nothing else of the run is alive.
#pragma once

#include "supervisor/run/calls.h"
#include "supervisor/run/cells.h"

namespace licol {

// Runs each, with its output on standard error, and returns the run's ending by them.
[[nodiscard]] journal::Ending run_checks(const Cell& cell, daemon::KeeperLink& keeper, Staff& staff,
                                         const Fd& interrupted);

}  // namespace licol
