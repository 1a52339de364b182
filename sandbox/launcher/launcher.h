// The launcher makes a jail's namespaces and cgroups, and sees to its end. It runs as licold, with a few
// capabilities unless the start is rootless. It reads nothing that a jail or a repository
// wrote.
#pragma once

#include <optional>

#include "sandbox/cgroup/cgroup_home.h"
#include "sandbox/os/channel.h"

namespace licol::launcher {

enum class Role : std::uint8_t {
  licold,    // A child of the supervisor, which was started as root.
  service,   // A child of `licold --serve`. The supervisor is hostile.
  rootless,  // A child of the supervisor.
};

struct LauncherSetup {
  Role role = Role::rootless;
  pid_t supervisor = 0;
  Fd init_program;
  std::optional<sandbox::CgroupPlaces> cgroups;  // Empty if waived.
};

// Serves the jails of one run, and ends them if the supervisor goes away or breaks the protocol.
Result<> serve_supervisor(const Channel& supervisor, const LauncherSetup& setup);

}  // namespace licol::launcher
