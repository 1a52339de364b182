// Words for a jailed program's standard error, where a model or a person reads them beside its own.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "sandbox/os/fd.h"

namespace licol::sandbox {

// Never waits: what a full pipe or terminal does not take is dropped. `stream` is a copy of the jail's own
// descriptor, and nothing is written that the jail could not have written there itself.
void write_to_stream(const Fd& stream, std::string_view text);

// The same, to the standard error of the process behind this pidfd.
void explain_to(const Fd& process, std::string_view text);

// The thread whose call this one of the broker's threads is serving, or 0 on any other.
[[nodiscard]] pid_t thread_being_served();

// Writes to that thread's standard error.
void explain_to_caller(std::string_view text);

}  // namespace licol::sandbox
