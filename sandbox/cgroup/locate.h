#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sandbox/cgroup/limits.h"

namespace licol::sandbox {

struct CgroupPlace {
  std::string folder;
  bool unified = false;  // cgroup v2
};

// Where a process's own cgroup is mounted, from the text of its /proc/PID/cgroup and mountinfo. A controller
// that no v1 hierarchy holds is looked for in v2.
[[nodiscard]] std::optional<CgroupPlace> locate_cgroup(Controller controller, std::string_view memberships,
                                                       std::string_view mounts);

}  // namespace licol::sandbox
