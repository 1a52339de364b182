#pragma once

#include <vector>

#include "sandbox/jail/zones.h"
#include "supervisor/view/plan.h"

namespace licol::view {

// The mounts of a built jail that the open guard must mark: each guarded tree, and all that is mounted in it.
Result<std::vector<Fd>> open_guarded_mounts(const ViewPlan& plan, const sandbox::JailRoot& root);

}  // namespace licol::view
