// The run's MCP servers. Each has a jail of its own, in which licol-mcp speaks to it. All from there is
// hostile.
#pragma once

#include "agent/session/tool_runner.h"
#include "supervisor/encoding/json.h"

namespace licol::session {

constexpr const char* kBridgeProgram = "/run/licol/mcp";

// What the servers have listed, and how much of it the model is offered.
struct ServerTools {
  struct Route {
    std::size_t server;  // Its place in the policy.
    std::string own_name;
    std::string full_name;
  };

  void take(const policy::Policy& policy, std::size_t server, const protocol::Json& tool);
  // After the last.
  void note_surplus();

  protocol::Json offered = protocol::Json::array();
  std::map<std::string, Route> routes;  // By the model's name for each.
  std::vector<std::string> notices;
};

class McpServers {
 public:
  // Starts them side by side.
  McpServers(Run& run, const AgentJails& jails, ToolRunner& tool_runner);
  ~McpServers();

  // As the model knows them, without those that a rule denies.
  [[nodiscard]] const protocol::Json& tools() const { return tools_.offered; }
  [[nodiscard]] const std::vector<std::string>& notices() const { return tools_.notices; }
  // As a rule names it. The model's name for it may be shorter.
  [[nodiscard]] const std::string& full_name(const std::string& tool) const {
    return tools_.routes.at(tool).full_name;
  }

  // For any thread. A server that has ended is started again, and no call is sent twice.
  [[nodiscard]] JobResult call(const std::string& tool, const protocol::Json& arguments);

 private:
  class Connection;

  const policy::Policy& policy_;
  ToolRunner& tool_runner_;
  std::vector<std::unique_ptr<Connection>> connections_;
  ServerTools tools_;
};

}  // namespace licol::session
