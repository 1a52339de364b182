// What a CI runner lends its jobs, and no jail may have: its tokens, and the files that give it orders.
#pragma once

#include "supervisor/run/cells.h"
#include "supervisor/view/plan.h"

namespace licol {

// Once the jails are furnished. A failure names the remedy.
[[nodiscard]] Result<> check_runner_is_out_of_reach(const policy::Policy& policy, const view::Plan& plan,
                                                    const Cells& cells, const Variables& host);

}  // namespace licol
