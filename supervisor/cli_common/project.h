// Where licol was started, and the policy that holds there.
#pragma once

#include <optional>
#include <string>

#include "policy/model/context.h"
#include "supervisor/host/account.h"

namespace licol {

struct ProjectOptions {
  std::optional<std::string> folder;  // -C
  std::optional<std::string> workspace;
  policy::Flags flags;
};

// Changes to the -C folder, and finds the workspace.
Result<policy::Context> enter_project(const ProjectOptions& options, const Account& account,
                                      const Variables& variables);

// A jail gets the root or a home folder only if --workspace names it.
Result<> check_workspace_is_narrow(const ProjectOptions& options, const policy::Context& context);

// Also tells the user what was lowered, dropped or left out for lack of trust.
Result<policy::Policy> load_policy(const policy::Context& context, const policy::Flags& flags);

// For a record that must be written even if the audit fails, such as that of an undo.
[[nodiscard]] policy::Audit audit_if_possible();

}  // namespace licol
