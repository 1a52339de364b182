// What licol-ssh-filter and the supervisor say to each other.
//
// The first message is a 0. Its descriptors are the jail's connection, the connection to the user's agent,
// and the text that the jail says it wants signed. Then the filter sends a Request for each use of the agent,
// and gets a bool.
#pragma once

#include <cstdint>

#include "sandbox/os/channel.h"

namespace licol::ssh {

constexpr std::size_t kLargestCommit = 8 << 20;

struct Request {
  enum class Kind : std::uint8_t {
    list_for_host,  // The user's public keys.
    list_for_commit,
    log_in,
    sign_commit,
    sign_other,
  };
  Kind kind = Kind::sign_other;
  MessageText host_key;  // The SHA-256 of its Base64. That server has proved that the session is with it.
  MessageText user;
};

}  // namespace licol::ssh
