// Where the shim finds the supervisor. The name is abstract, so it belongs to the agent jail's own network,
// and no file that the jails share leads to it.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

namespace licol::sandbox {

struct ShimAddress {
  static constexpr socklen_t kSize = sizeof(sa_family_t) + sizeof "licol-shell";

  sockaddr_un address{AF_UNIX, "\0licol-shell"};

  [[nodiscard]] const sockaddr* generic() const { return reinterpret_cast<const sockaddr*>(&address); }
};

}  // namespace licol::sandbox
