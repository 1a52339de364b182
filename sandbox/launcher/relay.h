// The open guard's relay: licold's second process, without capabilities. It passes each open that fanotify
// holds to the supervisor, and the verdict back. It reads no name and no file.
#pragma once

#include "sandbox/kernel/fanotify.h"
#include "sandbox/os/channel.h"
#include "sandbox/os/process.h"

namespace licol::launcher {

// Forks it, and returns its pidfd. It holds the group until the inits and the calling process have all
// ended. Closing the group takes the kernel as long as a whole run, so nobody waits for it.
Result<Fd> start_relay(const sandbox::Fanotify& group, const Channel& supervisor_link, pid_t supervisor,
                       std::span<const Child> inits);

}  // namespace licol::launcher
