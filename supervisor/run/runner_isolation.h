// What a CI runner lends its jobs, and no jail may have: its tokens, and the files that give it orders.
#pragma once

#include "supervisor/run/run_jails.h"
#include "supervisor/view/plan.h"

namespace licol {

// Once the jails are configured. A failure names the remedy.
Result<> check_runner_is_out_of_reach(const policy::Policy& policy, const view::Layout& layout,
                                      const RunJails& jails, const Variables& host);

}  // namespace licol
