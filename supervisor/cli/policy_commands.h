#pragma once

#include "supervisor/cli/options.h"

namespace licol {

// Each returns licol's exit status.
[[nodiscard]] Result<int> show_policy(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> check_policy(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> import_policy(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> suggest_policy(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> explain_decision(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> init_project(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> trust_project(const UserSession& session, const Invocation& invocation);

}  // namespace licol
