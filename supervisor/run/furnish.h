// From the policy to what each jail of a run is to be.
#pragma once

#include "supervisor/network/credentials.h"
#include "supervisor/run/cells.h"
#include "supervisor/run/run.h"
#include "supervisor/view/plan.h"

namespace licol {

// Where one jail differs from the others.
struct Furniture {
  view::Layout layout;
  Variables variables;
  policy::Network network;
  network::Keys keys;
  std::optional<policy::Endpoint> named_server;  // As the gateway's, if it is not the model's.
  gateway::Logins logins;
};

// What the policy passes on, with stand-ins for all these keys.
[[nodiscard]] Variables variables_inside(const policy::Policy& policy, const Session& session,
                                         const network::Keys& keys);

struct Furnisher {
  const policy::Policy& policy;
  const view::Plan& plan;
  const Variables& host;
  bool can_ask = false;

  // Gives the cell its gateway, and its spec but for the command and the watch. Returns its variables.
  [[nodiscard]] Result<Variables> furnish(Cell& cell, Furniture furniture, sandbox::Duty duty) const;
};

}  // namespace licol
