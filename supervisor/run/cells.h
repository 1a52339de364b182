// The jails of one run, and what the supervisor holds of each.
#pragma once

#include "sandbox/aide/aide.h"
#include "sandbox/broker/zones.h"
#include "sandbox/jail.h"
#include "supervisor/daemon/keeper_link.h"
#include "supervisor/network/gateway_link.h"

namespace licol {

struct Cell {
  Cell(sandbox::Jail started, std::size_t place_in_order) : jail(std::move(started)), place(place_in_order) {}

  // Waits until init has built the view.
  [[nodiscard]] Result<> enter();

  sandbox::Jail jail;
  std::size_t place;  // As the keeper counts.
  sandbox::JailSpec spec;
  bool sees_trees = true;                 // The workspace and the other grants.
  std::unique_ptr<network::Clerk> clerk;  // The gateway uses it until that has finished.
  std::unique_ptr<network::GatewayLink> gateway;

  sandbox::Confinement confinement;
  std::unique_ptr<sandbox::JailRoot> root;
  std::unique_ptr<sandbox::Aide> aide;
  std::map<std::string, Fd> bounded_folders;  // Held, to tell at the end whether they are full.
};

// The main jail holds the command, the harness or the agent's loop, and the run ends with it. The others
// serve calls.
class Cells {
 public:
  explicit Cells(daemon::KeeperLink& keeper) : keeper_(keeper) {}

  // The first is the main one. Its namespaces are made in the background.
  [[nodiscard]] Result<Cell*> add();
  [[nodiscard]] Result<> add_checks() {
    return add().map([this](Cell* added) { checks_ = added; });
  }

  [[nodiscard]] Cell& main() const { return *cells_.front(); }
  // Where `[verify]` runs. Null if the run has no checks.
  [[nodiscard]] Cell* checks() const { return checks_; }
  // The main one comes last, so that the first lasts as long as the run.
  [[nodiscard]] std::vector<Cell*> all() const;
  [[nodiscard]] bool has_steps() const { return cells_.size() > 1; }

  // Has each init build its walls. A command starts once its jail's broker answers.
  [[nodiscard]] Result<> launch(const sandbox::TerminalSpec& terminal, std::array<int, 3> streams,
                                std::span<const Fd> cgroup_doors) const;

 private:
  daemon::KeeperLink& keeper_;
  std::vector<std::unique_ptr<Cell>> cells_;
  Cell* checks_ = nullptr;
};

}  // namespace licol
