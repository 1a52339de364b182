// A harness lets a call pass when the hook that should judge it cannot run. So the user's hooks must be able
// to.
#pragma once

#include "supervisor/journal/log/ending.h"
#include "supervisor/view/plan.h"

namespace licol::wrap {

// Whether it can stop a call or a prompt.
[[nodiscard]] bool is_guard(const policy::Hook& hook);

// The user's hook that a shell with these words runs, or null. A guard comes first.
[[nodiscard]] const policy::Hook* hook_run_by(const policy::Policy& policy,
                                              const std::vector<std::string>& words);

// The policy's rules, without those from the harness's settings, which outside hold only for the model.
[[nodiscard]] policy::Commands commands_for_hooks(const policy::Policy& policy);

// Whether it has failed for want of something that it would have had outside.
[[nodiscard]] bool has_given_no_answer(const journal::Ending& ending);

struct HookNeeds {
  std::set<std::string> files;  // Their scripts, and the scripts and lists that those name. None holds a key.
  std::set<std::string> of_guards;  // Those of the files that a guard needs.
  std::set<std::string>
      named_in_home;              // Whatever else they name there. It is not shown unless the user grants it.
  std::set<std::string> folders;  // In the home, where they may keep a log. The jail's are empty.
};

[[nodiscard]] HookNeeds needs_of_hooks(const policy::Policy& policy, const std::string& home);

// Fails with the remedy if a guard's script or server is out of the jails' reach. `files` are those that
// guards need.
Result<> check_guard_hooks(const policy::Policy& policy, const view::ViewPlan& plan, const std::string& home,
                           std::set<std::string> files);

}  // namespace licol::wrap
