#pragma once

#include <sys/capability.h>
#include <sys/types.h>

#include <span>

#include "sandbox/os/result.h"

namespace licol::sandbox {

// For the first process of a new user namespace, between clone and exec. Sets errno on failure.
[[nodiscard]] bool keep_setup_capabilities_over_exec() noexcept;

// Gives up every other capability, and reads that back.
Result<> keep_only(std::span<const cap_value_t> kept);

// Changes every user id, and keeps only those of `kept` that the process has.
Result<> become_user(uid_t user, std::span<const cap_value_t> kept);

// Gives up every capability and every way to regain one, and reads that back.
Result<> drop_privileges();

}  // namespace licol::sandbox
