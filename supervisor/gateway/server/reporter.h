// Tells the supervisor what belongs in the journal.
#pragma once

#include <map>

#include "supervisor/gateway/common/protocol.h"
#include "supervisor/gateway/server/stream.h"
#include "supervisor/gateway/wire/request.h"

namespace licol::gateway {

class Reporter {
 public:
  explicit Reporter(const Channel& supervisor) : supervisor_(supervisor) {}

  void allowed(const std::string& target, const policy::Decision& decision) const;
  void refused(const Refusal& refusal) const;
  // Keeps the client waiting while the supervisor explains a refusal on its standard error, or puts a
  // question. Returns the refusal, which is journaled by then, or nothing if someone has agreed.
  Task<std::optional<Refusal>> await_decision(Refusal refusal, Client client);
  void take_reply(const GatewayOrder& reply);
  void unreachable(const std::string& target, const std::string& reason) const;

  // Added up until the next `flush`.
  void count(const std::string& target, std::uint64_t connections, std::uint64_t sent,
             std::uint64_t received);
  void flush();

 private:
  struct Traffic {
    std::uint64_t connections = 0;
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
  };

  // Their replies fit in the channel, so the supervisor never waits for us while we wait for it.
  static constexpr std::size_t kMostWaiting = 64;

  struct Waiting {
    Signal replied;
    std::optional<GatewayOrder> reply;
  };

  [[nodiscard]] bool is_busy() const { return waiting_.size() >= kMostWaiting; }

  const Channel& supervisor_;
  std::map<std::string, Traffic> traffic_;
  std::map<std::uint64_t, Waiting*> waiting_;
  std::uint64_t tickets_ = 0;
};

}  // namespace licol::gateway
