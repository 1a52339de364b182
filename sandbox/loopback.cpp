#include "sandbox/loopback.h"

#include <net/if.h>
#include <sys/ioctl.h>

#include <memory>

#include <netlink/netlink.h>

namespace licol::sandbox {
namespace {

using NetlinkSocket = std::unique_ptr<nl_sock, decltype([](nl_sock* socket) { nl_socket_free(socket); })>;

constexpr int kLoopbackIndex = 1;  // The same in every network namespace.

}  // namespace

Result<> bring_up_loopback() {
  const NetlinkSocket socket(nl_socket_alloc());
  if (!socket) return fail_with(ENOMEM, "bring up loopback");
  ifinfomsg change{
      .ifi_family = AF_UNSPEC, .ifi_index = kLoopbackIndex, .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
  int outcome = nl_connect(socket.get(), NETLINK_ROUTE);
  if (outcome >= 0) outcome = nl_send_simple(socket.get(), RTM_NEWLINK, 0, &change, sizeof change);
  if (outcome >= 0) outcome = nl_wait_for_ack(socket.get());
  if (outcome < 0) return fail("cannot bring up loopback: {}", nl_geterror(outcome));

  ifreq state{};
  std::string_view("lo").copy(state.ifr_name, IFNAMSIZ);
  TRY(sys(ioctl(nl_socket_get_fd(socket.get()), SIOCGIFFLAGS, &state), "read loopback's state"));
  if ((state.ifr_flags & IFF_UP) == 0) return fail("bringing up loopback did not take effect");
  return {};
}

}  // namespace licol::sandbox
