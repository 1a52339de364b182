#pragma once

#include "policy/layer.h"
#include "policy/load.h"

namespace licol::policy {

// Refuses the keys that have no meaning in a ceiling.
[[nodiscard]] Result<void> check_ceiling_keys(const Layer& ceiling);

// Holds the merged policy under the administrator's ceiling.
[[nodiscard]] Result<void> apply_ceiling(const Layer& ceiling, Loaded& loaded);

[[nodiscard]] Result<void> bound_network(const Layer& ceiling, Network& network);
// For a jail with a list of its own, which may name the host's loopback. `key` bounds the other hosts.
[[nodiscard]] Result<void> bound_own_hosts(const Layer& ceiling, const std::string& key,
                                           const std::vector<Setting<std::string>>& hosts);
[[nodiscard]] Result<void> bound_agent(const Layer& ceiling, Agent& agent);

// `written` is the ceiling's.
[[nodiscard]] tl::unexpected<Error> past_ceiling(std::string_view entry, const Origin& origin,
                                                 const std::string& key,
                                                 const std::map<std::string, Origin>& written);

}  // namespace licol::policy
