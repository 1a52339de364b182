// Local sockets, and what kind of thing a descriptor is.
#pragma once

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "sandbox/os/fd.h"

namespace licol {

// -1 if it is no socket.
[[nodiscard]] inline int socket_option(const Fd& socket, int option) {
  int value = -1;
  socklen_t size = sizeof value;
  getsockopt(socket.get(), SOL_SOCKET, option, &value, &size);
  return value;
}

// 0 for none.
inline void set_time_limit(int socket, long seconds) {
  const timeval limit{.tv_sec = seconds};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
    setsockopt(socket, SOL_SOCKET, option, &limit, sizeof limit);
}

inline Result<sockaddr_un> local_address(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return fail_with(ENAMETOOLONG, "use the socket {}", path);
  path.copy(static_cast<char*>(address.sun_path), path.size());
  return address;
}

// With a limit, connecting and each later send or receive give EAGAIN after that many seconds.
inline Result<Fd> connect_local(const std::string& path, int type, long limit = 0) {
  const sockaddr_un address = TRY(local_address(path));
  Fd made = TRY(Fd::adopt(socket(AF_UNIX, type | SOCK_CLOEXEC, 0), "make a socket"));
  if (limit != 0) set_time_limit(made.get(), limit);
  TRY(sys(
      TEMP_FAILURE_RETRY(connect(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address)),
      "connect to {}", path));
  return made;
}

// Who has connected, or who listens.
inline Result<ucred> peer_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  TRY(sys(getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size), "ask who is connected"));
  return peer;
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
