// The gateway's sockets, in the three networks that it joins: the host's, the jail's and the sink network.
#pragma once

#include <future>
#include <set>

#include "policy/network/net_syntax.h"
#include "sandbox/os/channel.h"

namespace licol::gateway {

struct Listener {
  Fd socket;
  int family = 0;
  policy::PortPair ports;
};

// On the loopback of the calling thread's network, at the port that `side` picks.
Result<std::vector<Listener>> open_loopback_listeners(const std::vector<policy::Setting<std::string>>& pairs,
                                                      std::uint16_t policy::PortPair::*side);

struct JailListeners {
  Fd sink;                         // That namespace itself.
  std::vector<Listener> outbound;  // In the sink network.
  Fd tcp_attempts;                 // Raw sockets there, which see what no listener takes.
  Fd udp_attempts;
  Fd questions;                      // DNS, on the jail's loopback.
  std::vector<Listener> host_ports;  // There too.
};

// A thread that builds the jail's network, and then stays in it, confined, to make sockets there. No thread
// could come back from there to the host's network.
class JailSocketFactory {
 public:
  // The process must be in the jail's user namespace.
  static Result<std::pair<JailSocketFactory, JailListeners>> start(const Fd& init,
                                                                   const std::set<std::uint16_t>& ports,
                                                                   const policy::Network& network);

  Result<Fd> make_socket(int family) const;

 private:
  explicit JailSocketFactory(Channel channel) : channel_(std::move(channel)) {}

  Channel channel_;
};

// Leaves the calling thread no capability, no file and few system calls.
Result<> confine_thread();

}  // namespace licol::gateway
