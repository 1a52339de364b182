#include "agent/supervisor.h"

#include <poll.h>

#include "agent/interrupt.h"

namespace licol::agent {

Result<Order> Supervisor::await_order() {
  if (overruling_) return *std::exchange(overruling_, std::nullopt);
  for (bool has_told = false;;) {
    std::array<pollfd, 2> watched{{{link_.fd(), POLLIN, 0}, {has_told ? -1 : interrupt_fd(), POLLIN, 0}}};
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    if (watched[0].revents == 0) {
      has_told = true;
      TRY(link_.send(Request{Request::Kind::interrupt}));
      continue;
    }
    Order order = TRY(link_.receive_order());
    if (order.kind == Order::Kind::show) {
      screen_.show(order.event);
    } else if (order.kind == Order::Kind::hire) {
      hire_();
    } else if (order.kind == Order::Kind::replace) {
      conversation_ = std::move(order.messages);
    } else if (order.kind == Order::Kind::append) {
      for (protocol::Message& message : order.messages) append(conversation_, std::move(message));
    } else {
      return order;
    }
  }
}

Result<> Supervisor::request(const Request& request) {
  TRY(link_.send(request));
  Order answer = TRY(await_order());
  if (answer.kind == Order::Kind::done) return {};
  overruling_ = std::move(answer);
  return fail_with(kOverruled, "go on");
}

}  // namespace licol::agent
