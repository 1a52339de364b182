// `licol diff` and `licol undo`. Each returns licol's exit status.
#pragma once

#include "supervisor/cli/options.h"

namespace licol {

[[nodiscard]] Result<int> show_diff(const Session& session, const Invocation& invocation);
[[nodiscard]] Result<int> undo_run(const Session& session, const Invocation& invocation);

}  // namespace licol
