#pragma once

#include "policy/key_rules.h"
#include "policy/layer.h"
#include "policy/load.h"

namespace licol::policy {

// Refuses the keys that have no meaning in a ceiling.
[[nodiscard]] Result<> check_ceiling_keys(const Layer& ceiling);

// Holds the merged policy under the administrator's ceiling.
[[nodiscard]] Result<> apply_ceiling(const Layer& ceiling, Loaded& loaded);

[[nodiscard]] PathBounds path_bounds_of(const Layer& ceiling);

// `written` is the ceiling's.
[[nodiscard]] tl::unexpected<Error> past_ceiling(std::string_view entry, const Origin& origin,
                                                 const std::string& key,
                                                 const std::map<std::string, Origin>& written);

}  // namespace licol::policy
