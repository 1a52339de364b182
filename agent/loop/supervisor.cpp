#include "agent/loop/supervisor.h"

#include "agent/loop/interrupt.h"

namespace licol::agent {

Result<LoopOrder> Supervisor::await_order() {
  if (overruling_) return *std::exchange(overruling_, std::nullopt);
  for (bool has_told = false;;) {
    if (!await_either(link_.fd(), has_told ? -1 : interrupt_fd()).first) {
      has_told = true;
      TRY(link_.send(LoopRequest{LoopRequest::Kind::interrupt}));
      continue;
    }
    LoopOrder order = TRY(link_.receive_order());
    if (order.kind == LoopOrder::Kind::show) {
      screen_.show(order.event);
    } else if (order.kind == LoopOrder::Kind::spawn_loop) {
      spawn_loop_();
    } else if (order.kind == LoopOrder::Kind::replace) {
      conversation_ = std::move(order.messages);
    } else if (order.kind == LoopOrder::Kind::append) {
      for (protocol::Message& message : order.messages) append(conversation_, std::move(message));
    } else {
      return order;
    }
  }
}

Result<> Supervisor::request(const LoopRequest& request) {
  TRY(link_.send(request));
  LoopOrder answer = TRY(await_order());
  if (answer.kind == LoopOrder::Kind::done) return {};
  overruling_ = std::move(answer);
  return fail_with(kOverruled, "go on");
}

}  // namespace licol::agent
