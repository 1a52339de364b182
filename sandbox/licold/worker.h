// The service's process for one connection. It finds out who calls, and then becomes that user's launcher, or
// passes the connection to licol-audit.
#pragma once

#include <sys/socket.h>

#include "sandbox/licold/caller.h"
#include "sandbox/licold/user_cgroups.h"
#include "sandbox/os/channel.h"

namespace licol::service {

// What the service has at its start. An upgrade does not change these programs under it.
struct Shared {
  Confinement confinement;
  UserCgroups cgroups;
  Fd init_program;
  Fd audit_program;
};

struct Call {
  ucred peer{};
  std::uint64_t number = 0;
  pid_t service = 0;
};

void work(const Channel& connection, const Call& call, Channel to_sender, Shared shared);

}  // namespace licol::service
