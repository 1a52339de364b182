// What follows from a policy once its layers are merged.
#pragma once

#include "policy/model/context.h"

namespace licol::policy {

// Lifts stock rules, and works out the hosts, keys and grants of the agent and its servers, so that the
// ceiling bounds those too.
[[nodiscard]] Result<> finalize_before_ceiling(Loaded& loaded, const Context& context, const Flags& flags);

// Applies the mode of `licol agent`, hides the files that hold keys, and protects the pinned ones.
[[nodiscard]] Result<> finalize_after_ceiling(Policy& policy, const Context& context, const Flags& flags);

}  // namespace licol::policy
