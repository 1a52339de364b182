// From the policy's limits to the launcher's numbers, and from its counters back to words.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/model/policy.h"
#include "sandbox/launcher_client/launcher_client.h"
#include "supervisor/run/run_jails.h"

namespace licol {

[[nodiscard]] sandbox::CgroupLimits cgroup_limits(const policy::Limits& limits, std::size_t jails);

// A limit that someone set is enforced or the run is refused. A stock limit applies where it can, and
// otherwise the result says so.
Result<std::string> check_enforced(const policy::Policy& policy, bool waived,
                                   const launcher::Prepared& prepared, const Notify& notify);

// One line for each limit that the jail ran into.
[[nodiscard]] std::vector<std::string> describe_hits(const policy::Limits& limits,
                                                     const sandbox::CgroupUsage& usage);
[[nodiscard]] std::string describe_memory(const policy::Setting<std::uint64_t>& limit, std::uint64_t kills,
                                          std::uint64_t peak);
[[nodiscard]] std::string describe_timeout(
    const std::optional<policy::Setting<std::chrono::milliseconds>>& time, const sandbox::CgroupUsage& usage);

[[nodiscard]] std::optional<std::string> describe_full_folders(const policy::Limits& limits,
                                                               const RunJails& jails);

}  // namespace licol
