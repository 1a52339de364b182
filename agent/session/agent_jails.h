// The jails of `licol agent` that serve calls. The run owns them.
#pragma once

#include "supervisor/encoding/json.h"
#include "supervisor/run/run_jails.h"

namespace licol::session {

constexpr const char* kToolProgram = "/run/licol/tool";

struct AgentJails {
  struct Server {  // NOLINT(bugprone-exception-escape): an empty Json allocates nothing.

    JailHandle* jail;
    protocol::Json settings;  // What licol-mcp is told.
  };

  JailHandle* tools = nullptr;
  JailHandle* hooks = nullptr;    // Null if there are none.
  JailHandle* readers = nullptr;  // For sub-agents that must not write. Null if there can be none.
  std::vector<Server> servers;    // In the order of the policy's.
};

}  // namespace licol::session
