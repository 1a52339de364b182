// Network interfaces and routes, always in the calling thread's namespace.
#pragma once

#include <netinet/in.h>

#include "sandbox/os/fd.h"

namespace licol::sandbox {

Result<> bring_up_loopback();

// A jail's own end of its link. In a range that is kept for benchmarks, and so is no real host's.
constexpr in_addr_t kJailAddress = 0xc6120001;  // 198.18.0.1

// Moves the thread from a jail's namespace into a new one that has no way out and takes every IPv4 address
// for its own, and routes all of the jail's traffic there. Returns the jail's namespace.
Result<Fd> enter_sink_network();

}  // namespace licol::sandbox
