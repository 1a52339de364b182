// One connection through the gateway: its two ends, and what every way of relaying them needs.
#pragma once

#include "supervisor/gateway/common/login_store.h"
#include "supervisor/gateway/server/dialer.h"
#include "supervisor/gateway/server/reporter.h"

namespace licol::gateway {

constexpr std::chrono::seconds kOpeningTimeout{60};
constexpr std::chrono::hours kIdleTimeout{1};

// What all connections share.
struct Services {
  const Config& config;
  const policy::NetRules& rules;
  Dialer& dialer;
  Reporter& reporter;
  std::optional<Authority>& authority;  // There is one if any host's requests are checked or get a key.
  std::optional<LoginStore>& logins;
};

class Connection {
 public:
  // `target` is its name in the journal.
  Connection(const Services& shared, Socket accepted, std::string target);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { report_traffic(); }

  // Connects `server`. A failure is journaled, and thrown on.
  Task<std::optional<policy::Proxy>> dial(const Route& route, bool is_plain_http);

  // Waits for both. If one throws, both ends are reset, so that the other ends too.
  Task<> run_both(Task<> one, Task<> other);
  // Both ways, each until its end.
  Task<> relay();
  static Task<> relay_one_way(Stream& from, Stream& to);
  // As Reporter::await_decision. The connection's clock stops meanwhile.
  Task<std::optional<Refusal>> await_decision(Refusal refusal);

  void reset();

  // The client has said where it wants to go, or the server has answered.
  void mark_open() { timeout_ = kIdleTimeout; }
  // Called every second.
  void tick();
  void report_traffic();

  const Services& services;
  Stream client;
  Stream server;
  bool client_is_host = false;  // For a published port.

 private:
  std::string target_;
  bool is_counted_ = false;
  int pending_decisions_ = 0;
  std::uint64_t reported_sent_ = 0;
  std::uint64_t reported_received_ = 0;
  Clock::duration timeout_ = kOpeningTimeout;
  Clock::time_point last_active_ = Clock::now();
};

}  // namespace licol::gateway
