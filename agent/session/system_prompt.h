// What the model is told before any task: how to work, the instructions of the user and the project, and
// where it is.
#pragma once

#include "agent/session/tool_runner.h"
#include "supervisor/host/account.h"

namespace licol::session {

struct Instructions {
  std::string text;
  std::vector<std::string> files;
  std::vector<std::string> notices;
};

// The user's own files with instructions, and all that they import, by their real paths. They are read before
// the supervisor is confined.
using UsersFiles = std::map<std::string, Result<std::string>>;
[[nodiscard]] UsersFiles read_users_files(const policy::Policy& policy, const Account& account);

// The project's files, and all that they import, are read in the tool jail.
[[nodiscard]] Instructions gather_instructions(const policy::Policy& policy, const Account& account,
                                               UsersFiles users_files, ToolRunner& tool_runner);

// It holds nothing that changes by itself, so that the provider's cache serves the next run too.
[[nodiscard]] std::string system_prompt(const policy::Policy& policy, const std::string& folder,
                                        const Instructions& instructions);

// What follows a sub-agent's own instructions.
[[nodiscard]] std::string subagent_prompt(const std::string& folder, const Instructions& instructions);

// The date, and what git says.
[[nodiscard]] std::string describe_surroundings(ToolRunner& tool_runner);

}  // namespace licol::session
