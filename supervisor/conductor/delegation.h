// Runs a sub-agent: one more loop, with a conversation of its own, on the run's jails and budgets.
#pragma once

#include "supervisor/conductor/foreman.h"

namespace licol::conductor {

// For many threads.
class Delegation {
 public:
  // `door` is where loops connect, and `briefing` what the lead's was told.
  Delegation(Crew& lead, int door, protocol::Briefing briefing, std::string system)
      : lead_(lead), door_(door), briefing_(std::move(briefing)), system_(std::move(system)) {}

  // Returns its conclusion.
  [[nodiscard]] Result<std::string> run(const std::string& call, const std::string& name,
                                        const std::string& prompt);

 private:
  [[nodiscard]] Result<Fd> hire();

  Crew& lead_;
  int door_;
  protocol::Briefing briefing_;
  std::string system_;  // What follows a sub-agent's own instructions.
  std::mutex hiring_;
};

}  // namespace licol::conductor
