// Lines of JSON over a socket of packets.
#pragma once

#include <mutex>

#include "agent/protocol/messages.h"
#include "sandbox/os/fd.h"

namespace licol::protocol {

// Any thread may send, and one receives. Nothing is read ahead, so the socket is readable whenever a message
// waits.
class Link {
 public:
  explicit Link(Fd socket) : socket_(std::move(socket)) {}

  // All four fail with EPIPE once the peer is gone.
  Result<> send(const LoopOrder& order) { return send_json(order); }
  Result<> send(const LoopRequest& request) { return send_json(request); }
  Result<LoopOrder> receive_order() const;
  Result<LoopRequest> receive_request() const;  // Which is hostile.

  // For other peers than the loop. What is received is an object, and hostile.
  Result<> send_json(const Json& message);
  Result<Json> receive_json() const;

  [[nodiscard]] int fd() const { return socket_.get(); }

 private:
  Result<std::string> receive_line(std::size_t most_bytes) const;

  Fd socket_;
  std::mutex sending_;
};

}  // namespace licol::protocol
