// A conversation at the keyboard: prompts, and the commands that start with a slash.
#pragma once

#include "agent/session/agent_instance.h"
#include "supervisor/git/shell.h"

namespace licol::session {

// Until the user leaves. The checks then run once more.
Result<> run_chat(AgentInstance& agent, const Account& account, git::Shell& git);

}  // namespace licol::session
