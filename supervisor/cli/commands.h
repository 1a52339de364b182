// licol's commands. Each returns licol's exit status.
#pragma once

#include "supervisor/cli/options.h"

namespace licol {

// `licol run`, `licol wrap` and `licol agent`.
[[nodiscard]] Result<int> run_in_jails(UserSession& session, const Invocation& invocation);

// On past and running runs.
[[nodiscard]] Result<int> show_log(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> show_diff(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> undo_run(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> write_report(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> list_runs(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> stop_run(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> collect_garbage(const UserSession& session, const Invocation& invocation);

// Answering a run's questions from another terminal.
[[nodiscard]] Result<int> list_questions(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> answer_question(const UserSession& session, const Invocation& invocation);

// On the project's policy.
[[nodiscard]] Result<int> show_policy(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> check_policy(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> import_policy(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> suggest_policy(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> explain_decision(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> init_project(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> trust_project(const UserSession& session, const Invocation& invocation);

// Builds a real jail and reports on each wall. Returns 0 if a jail can run here, else 1.
[[nodiscard]] Result<int> doctor(const UserSession& session, const Invocation& invocation);

}  // namespace licol
