// The seccomp filter of a process that keeps the user's rights and may start a jail for git.
#pragma once

#include "sandbox/os/result.h"

namespace licol {

// Refuses the calls that administer the host, and set-id programs gain nothing. It does nothing on a host
// where only the service can make a jail, since that makes none for a caller with a filter, or on one that
// has no filters.
Result<> filter_unconfined_process();

}  // namespace licol
