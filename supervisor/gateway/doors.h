// The gateway's sockets, in the three networks that it joins: the host's, the jail's and the dead end.
#pragma once

#include <future>
#include <set>

#include "policy/net_syntax.h"
#include "sandbox/os/channel.h"

namespace licol::gateway {

struct Door {
  Fd listener;
  int family = 0;
  policy::PortPair ports;
};

// On the loopback of the calling thread's network, at the port that `side` picks.
[[nodiscard]] Result<std::vector<Door>> open_loopback_doors(
    const std::vector<policy::Setting<std::string>>& pairs, std::uint16_t policy::PortPair::*side);

struct JailDoors {
  std::vector<Door> outbound;  // In the dead end.
  Fd tcp_attempts;             // Raw sockets there, which see what no listener takes.
  Fd udp_attempts;
  Fd questions;                  // DNS, on the jail's loopback.
  std::vector<Door> host_ports;  // There too.
};

// A thread that builds the jail's network, and then stays in it, confined, to make sockets there. No thread
// could come back from there to the host's network.
class Insider {
 public:
  // The process must be in the jail's user namespace.
  [[nodiscard]] static Result<std::pair<Insider, JailDoors>> start(const Fd& init,
                                                                   const std::set<std::uint16_t>& ports,
                                                                   const policy::Network& network);

  [[nodiscard]] Result<Fd> make_socket(int family) const;

 private:
  explicit Insider(Channel channel) : channel_(std::move(channel)) {}

  Channel channel_;
};

// Leaves the calling thread no capability, no file and few system calls.
[[nodiscard]] Result<> confine_thread();

}  // namespace licol::gateway
