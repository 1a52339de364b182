// Words for a jailed program's standard error, where a model or a person reads them beside its own.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "sandbox/os/fd.h"

namespace licol::sandbox {

// Writes to the standard error of the process behind this pidfd. Never waits: what a full pipe or terminal
// does not take is dropped.
void explain_to(const Fd& process, std::string_view text);

// The thread whose call this one of the broker's threads is serving, or 0 on any other.
[[nodiscard]] pid_t thread_being_served();

// As `explain_to`, for that thread.
void explain_to_caller(std::string_view text);

}  // namespace licol::sandbox
