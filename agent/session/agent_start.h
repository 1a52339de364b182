// What the user asks of `licol agent`, with what an earlier run leaves to do.
#pragma once

#include "agent/session/recording.h"

namespace licol::session {

struct AgentStart {
  StartOptions start_options;
  State state;  // With a result for every call.
  std::optional<Recording> recording;
  std::string resumes;  // A run's id.
  std::string stage;    // The one that that run was in.
  Fd earlier_lock;      // Held until this run has a conversation, so that no two go on from one.
  bool prints_json = false;
  std::vector<std::string> history;
  std::map<std::string, Result<std::string>> users_files;  // With instructions, by their real paths.
};

}  // namespace licol::session
