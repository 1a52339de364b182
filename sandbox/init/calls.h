#pragma once

#include "sandbox/init/confine.h"

namespace licol::sandbox {

// Starts each call that the supervisor orders, reports its end, reaps orphans and keeps the run's time limit.
// Returns the last report.
Result<InitReport> serve_calls(const Confined& jail, const Channel& supervisor);

}  // namespace licol::sandbox
