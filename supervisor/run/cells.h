// The jails of one run, and what the supervisor holds of each.
#pragma once

#include "sandbox/aide/aide.h"
#include "sandbox/broker/zones.h"
#include "sandbox/jail.h"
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

struct Cells {
  Cell main;  // The command's, or the harness's.
  std::unique_ptr<Cell> tools;
  std::unique_ptr<Cell> checks;
  // For `licol agent`.
  std::unique_ptr<Cell> hooks;
  std::unique_ptr<Cell> readers;  // For sub-agents that must not write.
  std::vector<std::unique_ptr<Cell>> servers;

  // The first lasts as long as the run.
  [[nodiscard]] std::vector<Cell*> all();
  [[nodiscard]] bool has_steps() const { return tools || checks; }
};

}  // namespace licol
