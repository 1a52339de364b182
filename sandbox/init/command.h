#pragma once

#include "sandbox/init/confine.h"

namespace licol::sandbox {

// Starts the command, follows the supervisor's orders, reaps orphans and keeps the time limit. Returns the
// last report. The limit is kept here because the supervisor may be suspended or stuck on a terminal.
Result<InitReport> run_command(Confined& jail, const Channel& supervisor);

}  // namespace licol::sandbox
