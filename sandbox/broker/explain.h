// Words for a jailed program's standard error, where a model or a person reads them beside its own.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "sandbox/broker/caller.h"
#include "sandbox/os/fd.h"

namespace licol::sandbox {

// Writes to the standard error of the process behind this pidfd. Never waits: what a full pipe or terminal
// does not take is dropped.
void explain_to(const Fd& process, std::string_view text);

// The same for the thread whose call the broker is serving.
void explain_to(Caller& caller, std::string_view text);

}  // namespace licol::sandbox
