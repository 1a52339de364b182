// `licold --serve`. Its main process accepts connections, counts each user's, and forks a worker for each. It
// reads no byte that a caller has sent.
#pragma once

#include <string>

#include "sandbox/launcher/protocol.h"

namespace licol::service {

struct Options {
  std::string socket = launcher::kServiceSocket;
  unsigned runs = 128;  // For each user. The kernel gives a user as many fanotify groups.
  unsigned memory_percent = 80;
};

// Until SIGTERM or SIGINT, which end every jail first.
Result<> serve(const Options& options);

}  // namespace licol::service
