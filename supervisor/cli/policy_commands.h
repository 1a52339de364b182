#pragma once

#include "supervisor/cli/options.h"

namespace licol {

// Each returns licol's exit status.
[[nodiscard]] Result<int> show_policy(const Session& session, const Invocation& invocation);
[[nodiscard]] Result<int> check_policy(const Session& session, const Invocation& invocation);
[[nodiscard]] Result<int> import_policy(const Session& session, const Invocation& invocation);
[[nodiscard]] Result<int> suggest_policy(const Session& session, const Invocation& invocation);
[[nodiscard]] Result<int> explain_decision(const Session& session, const Invocation& invocation);
[[nodiscard]] Result<int> init_project(const Session& session, const Invocation& invocation);
[[nodiscard]] Result<int> trust_project(const Session& session, const Invocation& invocation);

}  // namespace licol
