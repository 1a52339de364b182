#pragma once

#include "policy/model/context.h"
#include "policy/options/key_rules.h"
#include "policy/options/layer.h"

namespace licol::policy {

// Refuses the keys that have no meaning in a ceiling.
Result<> check_ceiling_keys(const Layer& ceiling);

// Holds the merged policy under the administrator's ceiling.
Result<> apply_ceiling(const Layer& ceiling, Loaded& loaded);

enum class GrantKind : std::uint8_t { read, write, socket, device };

// Holds a grant against the ceiling. A caller that resolves links asks again with the real path.
Result<> check_ceiling(const Policy& policy, GrantKind kind, const PathGrant& grant);

[[nodiscard]] PathBounds path_bounds_of(const Layer& ceiling);

// `written` is the ceiling's.
[[nodiscard]] tl::unexpected<Error> past_ceiling(std::string_view entry, const Origin& origin,
                                                 const std::string& key,
                                                 const std::map<std::string, Origin>& written);

}  // namespace licol::policy
