// The start of a conversation with `licold --serve`.
#pragma once

#include "sandbox/launcher/protocol.h"

namespace licol::launcher {

// The code of an error after which a rootless start is in order, but the user should hear why. ENOENT means
// that no service is installed.
constexpr int kDeclined = ECONNREFUSED;

// `path` is empty for the usual socket. A wait on the channel fails after ten seconds.
Result<Channel> connect_to_service(const std::string& path, Hello hello, std::span<const int> fds = {});

}  // namespace licol::launcher
