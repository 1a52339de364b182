// `licol run`, `licol wrap` and `licol agent`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "supervisor/daemon/keeper_link.h"
#include "supervisor/git/shell.h"
#include "supervisor/host/project.h"

namespace licol {

constexpr int kExitUnverified = 123;
constexpr int kExitTimedOut = 124;
constexpr int kExitRefused = 125;
constexpr int kExitNotExecutable = 126;
constexpr int kExitNotFound = 127;
constexpr int kExitForSignal = 128;

struct AgentOptions {
  std::optional<std::string> task;
  std::optional<std::string> resume;  // A run, or empty for this workspace's latest.
  std::optional<std::string> replay;  // A run, or the path of a conversation.
  bool lists_runs = false;
  bool prints_json = false;
};

struct RunOptions {
  daemon::Waived waived;
  std::vector<std::string> command;  // For `wrap`, the harness's arguments.
  std::optional<std::string> output;
  AgentOptions agent;
};

// What a command of licol has to work with. By then the process has no privilege.
struct Session {
  Variables variables;
  Account account;
  std::unique_ptr<daemon::KeeperLink> keeper;  // For a command that makes a jail.
  git::Shells git;
};

// Returns licol's exit status.
[[nodiscard]] Result<int> run(Session session, const ProjectOptions& project, const RunOptions& options);

}  // namespace licol
