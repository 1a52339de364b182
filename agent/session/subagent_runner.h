// Runs a sub-agent: one more loop, with a conversation of its own, on the run's jails and budgets.
#pragma once

#include "agent/session/agent_instance.h"

namespace licol::session {

// For many threads.
class SubagentRunner {
 public:
  // `listener` is where loops connect, and `loop_config` what the lead's was told.
  SubagentRunner(AgentInstance& lead, int listener, protocol::LoopConfig loop_config, std::string system)
      : lead_(lead), listener_(listener), loop_config_(std::move(loop_config)), system_(std::move(system)) {}

  // Returns its conclusion.
  [[nodiscard]] Result<std::string> run(const std::string& call, const std::string& name,
                                        const std::string& prompt);

 private:
  [[nodiscard]] Result<Fd> spawn_loop();

  AgentInstance& lead_;
  int listener_;
  protocol::LoopConfig loop_config_;
  std::string system_;  // What follows a sub-agent's own instructions.
  std::mutex spawning_;
};

}  // namespace licol::session
