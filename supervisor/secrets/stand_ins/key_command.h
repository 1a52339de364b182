// A credential's `command:`, such as `gh auth token`.
#pragma once

#include "policy/model/policy.h"
#include "supervisor/host/account.h"

namespace licol::network {

// Runs the line on the host, at the root folder, and returns what it has printed.
[[nodiscard]] Result<std::string> run_key_command(const std::string& line, const policy::Policy& policy,
                                                  const Variables& host);

}  // namespace licol::network
