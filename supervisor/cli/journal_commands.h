// The commands on past and running runs. Each returns licol's exit status.
#pragma once

#include "supervisor/cli/options.h"

namespace licol {

[[nodiscard]] Result<int> show_log(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> show_diff(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> undo_run(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> write_report(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> list_runs(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> stop_run(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> collect_garbage(const UserSession& session, const Invocation& invocation);

}  // namespace licol
