// Answering a run's questions from another terminal. Each returns licol's exit status.
#pragma once

#include "supervisor/cli/options.h"

namespace licol {

[[nodiscard]] Result<int> list_questions(const UserSession& session, const Invocation& invocation);
[[nodiscard]] Result<int> answer_question(const UserSession& session, const Invocation& invocation);

}  // namespace licol
