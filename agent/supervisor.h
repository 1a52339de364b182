// The loop's end of its link to the supervisor, and its copy of the conversation.
#pragma once

#include "agent/screen/screen.h"
#include "supervisor/protocol/link.h"

namespace licol::agent {

using protocol::Order;
using protocol::Request;

// The code of the error when the supervisor has given a new order in place of an answer.
constexpr int kOverruled = ECANCELED;

class Supervisor {
 public:
  Supervisor(protocol::Link& link, Screen& screen, void (*hire)())
      : link_(link), screen_(screen), hire_(hire) {}

  [[nodiscard]] Result<Order> await_order();
  [[nodiscard]] Result<> request(const Request& request);
  [[nodiscard]] const protocol::Conversation& conversation() const { return conversation_; }

 private:
  protocol::Link& link_;
  Screen& screen_;
  void (*hire_)();
  protocol::Conversation conversation_;
  std::optional<Order> overruling_;
};

}  // namespace licol::agent
