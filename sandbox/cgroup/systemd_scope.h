#pragma once

#include <sys/types.h>

#include <span>
#include <string>

#include "sandbox/os/result.h"

namespace licol::sandbox {

[[nodiscard]] bool systemd_is_running();

// Has systemd move the processes, which include this one, from `own_folder` into a new scope that is
// delegated to them, and waits until it has. systemd removes the scope once it is empty.
Result<> move_to_delegated_scope(std::span<const pid_t> processes, const std::string& own_folder);

}  // namespace licol::sandbox
