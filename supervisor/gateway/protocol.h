// What the supervisor and the gateway say to each other.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "policy/policy.h"
#include "sandbox/os/channel.h"

namespace licol::gateway {

struct Key {
  std::string real;
  std::string stand_in;  // As long as `real`.
  std::vector<policy::Setting<std::string>> hosts;
};

struct Config {
  policy::Network network;  // With the host's proxy, if it names none.
  std::string no_proxy;
  std::vector<Key> keys;
  std::string system_roots;  // The path of a PEM file. Empty if the jail needs no trust files.
};

[[nodiscard]] std::string encode(const Config& config);
[[nodiscard]] Config decode_config(const std::string& bytes);

struct Order {
  enum class Kind : std::uint8_t {
    prepare,  // Descriptors: the encoded Config, and empty files for the PEM bundle and Java's trust store.
    serve,    // Descriptor: a pidfd of the jail's init.
    finish,   // The jail is gone: report the rest, and exit.
  };
  Kind kind = Kind::prepare;
};

struct Event {
  enum class Kind : std::uint8_t {
    done,    // With an order.
    failed,  // With an order, for `reason`.
    allowed,
    refused,
    unreachable,  // It was allowed, but `reason`.
    traffic,      // With `target`, since the last such event.
  };
  Kind kind = Kind::failed;
  MessageText target;
  MessageText reason;
  MessageText rule;
  MessageText file;
  int line = 0;
  std::uint64_t connections = 0;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
};

}  // namespace licol::gateway
