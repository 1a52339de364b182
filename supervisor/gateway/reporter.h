// Tells the supervisor what belongs in the journal.
#pragma once

#include <map>
#include <set>

#include "supervisor/gateway/protocol.h"
#include "supervisor/gateway/wire/request.h"

namespace licol::gateway {

class Reporter {
 public:
  explicit Reporter(const Channel& supervisor) : supervisor_(supervisor) {}

  void allowed(const std::string& target, const policy::Decision& decision);
  void refused(const Refusal& refusal) const;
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

  void send(Event::Kind kind, const std::string& target, const policy::Decision& decision,
            const std::string& reason) const;

  const Channel& supervisor_;
  std::set<std::string> announced_;  // Since the last flush.
  std::map<std::string, Traffic> traffic_;
};

}  // namespace licol::gateway
