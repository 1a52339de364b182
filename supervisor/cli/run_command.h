// `licol run`, `licol wrap` and `licol agent`: from the command line to a run, and from its result to an exit
// status.
#pragma once

#include "supervisor/cli/options.h"

namespace licol {

[[nodiscard]] Result<int> run_in_jails(UserSession& session, const Invocation& invocation);

}  // namespace licol
