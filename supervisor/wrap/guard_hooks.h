// A harness lets a call pass when the hook that should judge it cannot run. So the user's hooks must be able
// to.
#pragma once

#include "supervisor/journal/record.h"
#include "supervisor/view/plan.h"

namespace licol::wrap {

// Whether it can stop a call or a prompt.
[[nodiscard]] bool is_guard(const policy::Hook& hook);

// Whether it has failed for want of something that it would have had outside.
[[nodiscard]] bool has_given_no_answer(const journal::Ending& ending);

struct HookNeeds {
  std::set<std::string> files;  // Their scripts, and the scripts and lists that those name. None holds a key.
  std::set<std::string> folders;  // In the home, where they may keep a log. The jail's are empty.
};

[[nodiscard]] HookNeeds needs_of_hooks(const policy::Policy& policy, const std::string& home);

// Fails with the remedy if a guard's script or server is out of the jails' reach.
[[nodiscard]] Result<> check_guard_hooks(const policy::Policy& policy, const view::Plan& plan);

}  // namespace licol::wrap
