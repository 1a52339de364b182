#pragma once

#include <sys/capability.h>
#include <sys/types.h>

#include <functional>
#include <span>

#include "sandbox/os/fd.h"
#include "sandbox/os/result.h"

namespace licol::sandbox {

// For the first process of a new user namespace, between clone and exec. Sets errno on failure.
[[nodiscard]] bool keep_setup_capabilities_over_exec() noexcept;

// Gives up every other capability, and reads that back.
Result<> keep_only(std::span<const cap_value_t> kept);

// Changes every user id, and keeps only those of `kept` that the process has.
Result<> become_user(uid_t user, std::span<const cap_value_t> kept);

// For one call, the capabilities that the process has do not count.
Result<Fd> without_capabilities(const std::function<Result<Fd>()>& open);

// Sets the user who owns new files, and whose rights to files count. The process keeps its effective
// capabilities, and the signal that it gets when its parent dies.
Result<> make_files_as(uid_t user);

// Gives up every other capability and every way to regain one, and reads that back.
Result<> drop_privileges(std::span<const cap_value_t> kept = {});

}  // namespace licol::sandbox
