// What kind of thing a descriptor is, for those that cross into a jail.
#pragma once

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "sandbox/os/fd.h"

namespace licol {

// -1 if it is no socket.
[[nodiscard]] inline int socket_option(const Fd& socket, int option) {
  int value = -1;
  socklen_t size = sizeof value;
  getsockopt(socket.get(), SOL_SOCKET, option, &value, &size);
  return value;
}

// Whether it reaches more than one file or peer. Any socket but a connected local one belongs to a network,
// and could be pointed elsewhere.
[[nodiscard]] inline bool leads_further(const Fd& stream) {
  struct stat status {};
  if (fstat(stream.get(), &status) != 0 || S_ISDIR(status.st_mode) ||
      (fcntl(stream.get(), F_GETFL) & O_PATH) != 0)
    return true;
  if (!S_ISSOCK(status.st_mode)) return false;
  sockaddr_storage peer{};
  socklen_t size = sizeof peer;
  return socket_option(stream, SO_DOMAIN) != AF_UNIX || socket_option(stream, SO_TYPE) == SOCK_DGRAM ||
         getpeername(stream.get(), reinterpret_cast<sockaddr*>(&peer), &size) != 0;
}

}  // namespace licol
