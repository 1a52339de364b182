// The bounds on the model's work, for one run.
#pragma once

#include <memory>
#include <mutex>

#include "agent/protocol/messages.h"
#include "agent/session/halt.h"
#include "policy/model/policy.h"

namespace licol::session {

class Budget {
 public:
  explicit Budget(const policy::LoopSettings& loop) : loop_(loop), model_(loop.model.value().value) {}
  // For a sub-agent, which spends from the same totals. `most_turns` is 0 for no limit.
  Budget(const Budget& lead, std::string model, std::uint64_t most_turns)
      : loop_(lead.loop_), totals_(lead.totals_), model_(std::move(model)), most_turns_(most_turns) {}

  // Returns it with its cost, if the model has a price.
  protocol::Json spend(const protocol::Usage& usage);
  [[nodiscard]] protocol::Json total() const;

  // A step is a tool call, or a reply that makes none.
  Result<> take_step();
  // For one that has been made already, even past the limit.
  void count_step();
  // Before a request.
  Result<> take_turn();
  // Before a request or a call.
  Result<> check() const;

  Result<> take_retry(const std::string& reason);
  void forget_retries() { retries_ = 0; }

  // Halts once the same thing has failed too often with no change in between. Returns how often it has.
  Result<std::uint64_t> note_failure(const std::string& key, const std::string& what);
  void note_change() { failures_.clear(); }
  // For the lead and every sub-agent, until the next prompt.
  void end_all(const Error& why);
  void note_prompt();

 private:
  struct Totals {
    std::recursive_mutex mutex;
    protocol::Usage spent;
    std::optional<double> cost;
    std::uint64_t steps = 0;
    Result<> is_open;
  };

  [[nodiscard]] std::optional<double> cost_of(const protocol::Usage& usage) const;

  const policy::LoopSettings& loop_;
  std::shared_ptr<Totals> totals_ = std::make_shared<Totals>();
  std::string model_;
  std::uint64_t most_turns_ = 0;
  std::uint64_t turns_ = 0;
  std::uint64_t retries_ = 0;
  std::map<std::string, std::uint64_t> failures_;
};

}  // namespace licol::session
