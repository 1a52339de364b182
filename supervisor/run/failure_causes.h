// The kernel hides a file or a port without telling licol. So once a command has failed, its last output is
// searched for things that it would have had outside.
#pragma once

#include <string>
#include <vector>

#include "supervisor/enforce/write_policy.h"

namespace licol {

// At most a few refusals. `folder` is where the command started.
[[nodiscard]] std::vector<journal::Decision> causes_of_failure(const std::string& output,
                                                               const std::string& folder,
                                                               const enforce::WriteState& state);

}  // namespace licol
