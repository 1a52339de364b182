// What the policy grants to a jail. Everything here is pure.
#pragma once

#include "policy/model/policy.h"

namespace licol::policy {

// The entry that grants this access to an absolute path, or "workspace". The name rules may still refuse it.
[[nodiscard]] std::optional<PathGrant> grant_for(const Policy& policy, Access access, std::string_view path);

using Variables = std::map<std::string, std::string>;

// The host's variables that `environment.pass` names, overlaid with `environment.set`.
[[nodiscard]] Variables jail_variables(const Policy& policy, const Variables& host);

}  // namespace licol::policy
