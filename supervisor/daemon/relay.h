// The open guard's relay: licold's second process, without capabilities. It passes each open that fanotify
// holds to the supervisor's judge, and the verdict back. It reads no name and no file.
#pragma once

#include "sandbox/fanotify.h"
#include "sandbox/os/channel.h"

namespace licol::daemon {

// Forks it, and returns its pidfd. It holds the group until init, a pidfd, and the calling process have both
// ended. Closing the group takes the kernel as long as a whole run, so nobody waits for it.
[[nodiscard]] Result<Fd> start_relay(const sandbox::Fanotify& group, const Channel& judge, const Fd& init);

}  // namespace licol::daemon
