#pragma once

#include "supervisor/cli/options.h"

namespace licol {

// Builds a real jail and reports on each wall. Returns 0 if a jail can run here, else 1.
[[nodiscard]] Result<int> doctor(const UserSession& session, const Invocation& invocation);

}  // namespace licol
