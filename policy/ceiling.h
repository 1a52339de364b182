#pragma once

#include "policy/layer.h"
#include "policy/load.h"

namespace licol::policy {

// Refuses the keys that have no meaning in a ceiling.
[[nodiscard]] Result<void> check_ceiling_keys(const Layer& ceiling);

// Holds the merged policy under the administrator's ceiling.
[[nodiscard]] Result<void> apply_ceiling(const Layer& ceiling, Loaded& loaded);

}  // namespace licol::policy
