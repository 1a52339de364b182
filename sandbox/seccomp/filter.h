#pragma once

#include <linux/filter.h>

#include <span>

#include "sandbox/os/fd.h"

namespace licol::sandbox {

// Compiled at build time from rules.cpp. The kernel runs both and takes the stricter answer.
[[nodiscard]] std::span<const sock_filter> allowed_calls_program();
[[nodiscard]] std::span<const sock_filter> refused_arguments_program();

// Loads both programs and checks that each answers. Needs no_new_privs. Returns the broker's listener.
[[nodiscard]] Result<Fd> load_seccomp_filter();

}  // namespace licol::sandbox
