#pragma once

#include <linux/filter.h>

#include <span>

#include "sandbox/os/fd.h"

namespace licol::sandbox {

// Compiled at build time from rules.cpp.
[[nodiscard]] std::span<const sock_filter> jail_program();
[[nodiscard]] std::span<const sock_filter> exec_watching_program();
[[nodiscard]] std::span<const sock_filter> gateway_program();

// Loads the jail's and checks that both its halves answer. Needs no_new_privs. Returns the broker's listener.
[[nodiscard]] Result<Fd> load_seccomp_filter(bool watches_exec);

// For the calling thread.
[[nodiscard]] Result<> load_gateway_filter();

}  // namespace licol::sandbox
