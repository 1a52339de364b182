// The loop's end of its link to the supervisor, and its copy of the conversation.
#pragma once

#include "agent/loop/screen.h"
#include "agent/protocol/link.h"

namespace licol::agent {

using protocol::LoopOrder;
using protocol::LoopRequest;

// The code of the error when the supervisor has given a new order in place of an answer.
constexpr int kOverruled = ECANCELED;

class Supervisor {
 public:
  Supervisor(protocol::Link& link, Screen& screen, void (*spawn_loop)())
      : link_(link), screen_(screen), spawn_loop_(spawn_loop) {}

  Result<LoopOrder> await_order();
  Result<> request(const LoopRequest& request);
  [[nodiscard]] const protocol::Conversation& conversation() const { return conversation_; }

 private:
  protocol::Link& link_;
  Screen& screen_;
  void (*spawn_loop_)();
  protocol::Conversation conversation_;
  std::optional<LoopOrder> overruling_;
};

}  // namespace licol::agent
