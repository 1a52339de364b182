// The jails of `licol agent` that serve calls. The run owns them.
#pragma once

#include "supervisor/protocol/json.h"
#include "supervisor/run/cells.h"

namespace licol::conductor {

constexpr const char* kToolProgram = "/run/licol/tool";

struct AgentJails {
  struct Server {
    Cell* jail;
    protocol::Json settings;  // What licol-mcp is told.
  };

  Cell* tools = nullptr;
  Cell* hooks = nullptr;        // Null if there are none.
  Cell* readers = nullptr;      // For sub-agents that must not write. Null if there can be none.
  std::vector<Server> servers;  // In the order of the policy's.
};

}  // namespace licol::conductor
