// What the supervisor and the gateway say to each other.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "policy/model/policy.h"
#include "policy/network/host_name.h"
#include "policy/network/net_syntax.h"
#include "sandbox/os/channel.h"

namespace licol::gateway {

constexpr std::size_t kLargestHostsFile = 32 << 20;
// Once the jail is gone. The server has spent the old token by then, so the new one must be stored.
constexpr std::chrono::seconds kRenewalTimeout{30};

struct Key {
  std::string real;
  std::string stand_in;  // As long as `real`.
  std::vector<policy::Setting<std::string>> hosts;
};

// An account that a harness can log in to, as its profile describes it.
struct Login {
  std::string name;
  std::vector<std::string> token_urls;  // Each is HOST[:PORT]/PATH.
  std::vector<std::string> hosts;
  std::vector<std::string> claims;
};

struct Logins {
  std::string store;  // Its path.
  std::vector<Login> kinds;
};

struct Config {
  policy::Network network;  // With the host's proxy, if it names none.
  std::string no_proxy;
  std::vector<Key> keys;
  Logins logins;
  std::string system_roots;  // The path of a PEM file. Empty if the jail needs no trust files.
  bool can_ask = false;
  // Of --base-url, or an MCP server's URL. The user named it, so it may have any address, and on the loopback
  // it is judged too.
  policy::Endpoint named_server;
  std::vector<std::vector<policy::Setting<std::string>>> hosts_of_steps;  // Of a plan.
};

// Steps count from 1, and 0 is none.
[[nodiscard]] policy::Network network_of_step(const Config& config, std::uint64_t step);
// What the gateway must be ready for. It is no list of what is allowed.
[[nodiscard]] policy::Network network_of_any_step(const Config& config);

[[nodiscard]] std::string encode(const Config& config);
[[nodiscard]] Config decode_config(const std::string& bytes);

enum class Way : std::uint8_t { outbound, to_host_port, published };

struct GatewayOrder {
  enum class Kind : std::uint8_t {
    prepare,  // Descriptors: the encoded Config, and empty files for the PEM bundle and Java's trust store.
    serve,    // Descriptor: a pidfd of the jail's init.
    finish,   // The jail is gone: report the rest, and exit.
    reply,    // To the event with this `ticket`.
    enter_step,  // Whose number is `ticket`.
    host_files,  // Descriptors: the text of /etc/hosts and of /etc/resolv.conf, one of which has changed.
    widen,       // Descriptor: an encoded Config, whose network but for the proxy replaces this one.
    listen,      // Descriptor: a listening socket, which serves `ports` in this `way`.
  };
  Kind kind = Kind::prepare;
  std::uint64_t ticket = 0;
  bool is_allowed = false;
  MessageText reason;  // Why not.
  Way way = Way::outbound;
  policy::PortPair ports;
};

// The jail's socket that an event is about.
struct Client {
  std::uint16_t port = 0;
  bool is_udp = false;
};

struct Event {
  enum class Kind : std::uint8_t {
    done,           // With an order. For `serve`, it carries the namespace in which outbound connections end.
    failed,         // With an order, for `reason`.
    changed_rules,  // For `enter_step` and `widen`.
    allowed,
    refused,
    question,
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
  policy::Author author = policy::Author::stock;
  MessageText remedy_key;
  MessageText remedy;
  std::uint64_t ticket = 0;  // Unless it is 0, the client is kept waiting until the reply.
  Client client;
};

}  // namespace licol::gateway
