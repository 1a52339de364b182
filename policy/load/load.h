// Finds the layers of a run's policy and merges them.
#pragma once

#include "policy/model/context.h"

namespace licol::policy {

Result<Loaded> load(const Context& context, const Flags& flags);

// Reads one file and the profiles that it extends, and reports the first fault.
Result<> check_file(const Context& context, const std::string& path);

// The administrator's [audit] alone, which is the same for every user and workspace.
Result<Audit> load_audit(const std::string& system_config);

}  // namespace licol::policy
