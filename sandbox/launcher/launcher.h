// The launcher makes a jail's namespaces and cgroups, and sees to its end. It runs as licold, with a few
// capabilities, or rootless as a thread of the supervisor. It reads nothing that a jail or a repository
// wrote.
#pragma once

#include <optional>

#include "sandbox/cgroup/cgroup_home.h"
#include "sandbox/os/channel.h"

namespace licol::launcher {

enum class Role : std::uint8_t { licold, thread };

// Serves the jails of one run, and ends them if the supervisor goes away or breaks the protocol. `cgroups` is
// empty if waived.
Result<> serve_supervisor(const Channel& supervisor, const Fd& init_program,
                          const std::optional<sandbox::CgroupHome>& cgroups, Role role);

}  // namespace licol::launcher
