// The bounds on the model's work, for one run.
#pragma once

#include "policy/policy.h"
#include "supervisor/conductor/halt.h"
#include "supervisor/protocol/messages.h"

namespace licol::conductor {

class Budget {
 public:
  explicit Budget(const policy::Loop& loop) : loop_(loop) {}

  // Returns it with its cost, if the model has a price.
  protocol::Json spend(const protocol::Usage& usage);
  [[nodiscard]] protocol::Json total() const { return priced(spent_); }

  // A step is a tool call, or a reply that makes none.
  void take_step() { ++steps_; }
  // Before a request or a call.
  [[nodiscard]] Result<> check() const;

  [[nodiscard]] Result<> take_retry(const std::string& reason);
  void forget_retries() { retries_ = 0; }

  // Halts once the same thing has failed too often with no change in between. Returns how often it has.
  [[nodiscard]] Result<std::uint64_t> note_failure(const std::string& key, const std::string& what);
  void note_change() { failures_.clear(); }
  void note_prompt();

 private:
  [[nodiscard]] std::optional<double> cost_of(const protocol::Usage& usage) const;
  [[nodiscard]] protocol::Json priced(const protocol::Usage& usage) const;

  const policy::Loop& loop_;
  protocol::Usage spent_;
  std::uint64_t steps_ = 0;
  std::uint64_t retries_ = 0;
  std::map<std::string, std::uint64_t> failures_;
};

}  // namespace licol::conductor
