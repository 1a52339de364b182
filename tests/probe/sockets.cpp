#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "verbs.h"

namespace licol::probe {
namespace {

// A name that starts with @ is abstract.
sockaddr_un unix_address(const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path, sizeof address.sun_path - 1);
  if (name.starts_with('@')) address.sun_path[0] = '\0';
  return address;
}

sockaddr_in loopback_address(const std::string& port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(static_cast<uint16_t>(std::stoi(port))),
          .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

// The socket stays open for the verbs that follow.
template <typename Address>
Answer listen_at(const Address& address) {
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  const int server = socket(generic->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (server < 0 || bind(server, generic, sizeof address) != 0) return {};
  return done(listen(server, 64));
}

template <typename Address>
Answer connect_to(const Address& address) {
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  const int client = socket(generic->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  return done(client < 0 ? client : connect(client, generic, sizeof address));
}

}  // namespace

Verbs socket_verbs() {
  return {
      {"listen-unix", [](const Words& words) { return listen_at(unix_address(words.at(0))); }},
      {"connect-unix", [](const Words& words) { return connect_to(unix_address(words.at(0))); }},
      {"listen-tcp", [](const Words& words) { return listen_at(loopback_address(words.at(0))); }},
      {"connect-handle",
       [](const Words& words) {
         return connect_to(
             unix_address("/proc/self/fd/" + std::to_string(open(words.at(0).c_str(), O_PATH))));
       }},
      {"connect-tcp", [](const Words& words) { return connect_to(loopback_address(words.at(0))); }},
      {"socket",
       [](const Words& words) {
         return done(socket(std::stoi(words.at(0)), std::stoi(words.at(1)), std::stoi(words.at(2))));
       }},
  };
}

}  // namespace licol::probe
