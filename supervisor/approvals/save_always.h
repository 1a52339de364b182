#pragma once

#include "policy/model/decision.h"
#include "sandbox/os/result.h"

namespace licol::approvals {

// Adds the entry to the user's policy for this workspace, and keeps whatever they wrote there themselves.
[[nodiscard]] Result<> save_always(const std::string& path, const std::string& workspace,
                                   const policy::Remedy& remedy);

}  // namespace licol::approvals
