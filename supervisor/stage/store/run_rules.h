// A stage's changes are judged when it is applied. So it keeps the name rules that only its runs were given,
// such as with --protect, --profile or --policy.
#pragma once

#include "policy/model/context.h"
#include "policy/model/policy.h"
#include "supervisor/stage/store/stage.h"

namespace licol::stage {

Result<> remember_rules(const LockedStage& stage, const policy::Policy& policy,
                        const policy::Context& context);

// Leaves out those of a file that the policy has just been read from, as the user may have edited that.
Result<> add_remembered_rules(const Stage& stage, policy::Policy& policy, const policy::Context& context);

}  // namespace licol::stage
