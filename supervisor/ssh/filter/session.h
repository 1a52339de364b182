// What the messages of one connection to the agent ask for. OpenSSH describes them in PROTOCOL.agent and
// PROTOCOL.sshsig.
#pragma once

#include <optional>
#include <string>

#include "supervisor/ssh/common/protocol.h"

namespace licol::ssh {

class Session {
 public:
  // `payload` is what the jail says it wants signed. It counts only if the request has its digest.
  explicit Session(std::string payload) : payload_(std::move(payload)) {}

  struct Verdict {
    std::optional<Request> request;  // Then the message goes to the agent if the supervisor agrees.
    bool is_binding = false;
  };
  // For a message without its length. With neither member set, it is refused.
  Verdict take(std::string_view message);

 private:
  [[nodiscard]] bool is_commit() const;
  [[nodiscard]] Request request_to_sign(std::string_view key, std::string_view data) const;

  std::string payload_;
  std::string host_key_;
  std::string id_;
};

}  // namespace licol::ssh
