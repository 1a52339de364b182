// Takes the model's calls from its words to their results: checks, hooks, the jail, and the breaker.
#pragma once

#include "supervisor/conductor/budget.h"
#include "supervisor/conductor/clearance.h"
#include "supervisor/conductor/dialogue.h"

namespace licol::conductor {

// What the lead and its sub-agents have beside the plain tools. Making it starts the MCP servers.
struct Kit {
  Kit(Run& run, const AgentJails& jails, const std::string& home, Workshop& workshop, Dialogue& lead)
      : library(gather_library(run.policy(), home, workshop)),
        hooks(run.policy().agent, run.journal().run().id, run.decisions(), workshop, lead),
        servers(run, jails, workshop) {}

  const Library library;
  const Hooks hooks;
  Servers servers;
  // Runs a sub-agent, and returns its conclusion.
  std::function<Result<std::string>(const std::string& call, const std::string& name,
                                    const std::string& prompt)>
      delegate;
};

class Toolbox {
 public:
  Toolbox(Run& run, Workshop& workshop, Dialogue& dialogue, Budget& budget, Kit& kit, Json tools,
          Bench bench = Bench::tools);

  [[nodiscard]] Kit& kit() const { return kit_; }
  [[nodiscard]] const Json& tools() const { return tools_; }
  // After a halt, some may still be open.
  [[nodiscard]] Result<> run_open_calls();
  // Whether a call that can change files has run since this was last asked.
  [[nodiscard]] bool take_has_acted() { return has_acted_.exchange(false); }

 private:
  void run_side_by_side(std::span<const Block> calls);
  [[nodiscard]] Result<> run_one(const Block& call);
  // For what does not run as a command: an MCP tool, or a sub-agent.
  Outcome run_elsewhere(const Block& call, const Json& arguments, const Job& job);
  void note_halt(const Result<>& outcome);
  void explain_mask(const Json& arguments, Outcome& outcome) const;
  void conclude(const Block& call, const Json& arguments, const Outcome& outcome);
  [[nodiscard]] bool may_take_step();

  Run& run_;
  const policy::Loop& loop_;
  Workshop& workshop_;
  Dialogue& dialogue_;
  Kit& kit_;
  Json tools_;
  Clearance clearance_;
  std::atomic<bool> has_acted_ = false;

  std::mutex mutex_;  // For all below.
  Budget& budget_;
  Result<> state_;
  std::set<std::size_t> failed_commands_;  // By their hashes.
};

}  // namespace licol::conductor
