// From the options of `licol agent` to its task, or to the conversation that it goes on with.
#pragma once

#include "agent/session/agent_start.h"
#include "supervisor/cli/options.h"

namespace licol {

// For -r without a run: lists them, and on a terminal asks which. Empty if none is chosen.
Result<std::string> choose_run(const UserSession& session, const ProjectOptions& project);

// To resume, it changes to the earlier run's folder and puts that run's options before those in `flags`.
Result<session::AgentStart> read_agent_start(const Account& account, const AgentOptions& options,
                                             policy::Context& context, policy::Flags& flags);

}  // namespace licol
