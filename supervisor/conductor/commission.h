// `licol agent`: its loop in the main jail, and further jails for tools, hooks, sub-agents and MCP servers.
#pragma once

#include "supervisor/conductor/conductor.h"
#include "supervisor/run/mode.h"

namespace licol::conductor {

class Commission final : public RunMode {
 public:
  Commission(Brief brief, git::Shell& git) : brief_(std::move(brief)), git_(git) {}

  [[nodiscard]] Result<> add_jails(Cells& cells, RunSpec& spec) override;
  [[nodiscard]] Result<> prepare(RunSpec& spec, Variables& variables, const Notify& notify) override;
  [[nodiscard]] network::Keys keys() const override;
  [[nodiscard]] Result<> furnish(Cell& main, const Furnisher& furnisher, Furniture tools) override;
  // Stores the conversation, so that a run that is killed can be resumed from its first moment.
  [[nodiscard]] Result<> before_start(Run& run) override;
  [[nodiscard]] Result<> start(Run& run) override;
  // The checks have been part of its work, so it gives the verdict itself.
  void finish(Run& run, Attended& outcome) override;

 private:
  [[nodiscard]] Result<> furnish_beside_tools(Cell& cell, const Furnisher& furnisher,
                                              Furniture furniture) const;
  [[nodiscard]] Result<> furnish_server(Cell& cell, const policy::Server& server, const Furnisher& furnisher,
                                        Furniture furniture) const;

  Brief brief_;
  git::Shell& git_;
  const RunSpec* spec_ = nullptr;
  AgentJails jails_;
  network::Keys keys_;                      // The model's.
  std::vector<network::Keys> server_keys_;  // In the order of the policy's servers.
  std::unique_ptr<Transcript> transcript_;
  std::unique_ptr<Conductor> conductor_;
};

}  // namespace licol::conductor
