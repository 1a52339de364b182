#pragma once

#include "policy/model/policy.h"
#include "supervisor/host/account.h"

namespace licol {

// The stock questions about pushing and publishing hold for any host, but see into TLS only where a rule
// names one. This names the workspace's git remotes, and the registries in the jail's environment.
void add_stock_hosts(policy::Policy& policy, const Variables& host);

}  // namespace licol
