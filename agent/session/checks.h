// Holds the model's work against the checks. Its own word counts for nothing.
#pragma once

#include "agent/session/agent_instance.h"

namespace licol::session {

struct CheckFailure {
  std::string summary;  // One line, for the user.
  std::string report;   // For the model.
};

using Checks = std::vector<policy::Setting<std::string>>;

// Runs a check, or a plan's command, and shows that it does.
Result<std::optional<CheckFailure>> run_line(AgentInstance& agent, StepKind kind,
                                             const policy::Setting<std::string>& line);

// Stops at the first that fails. The tools are ended first, so that nothing changes what is being judged.
Result<std::optional<CheckFailure>> run_all_checks(AgentInstance& agent, const Checks& checks);

// Sends each failure of `[verify]` back to the model, until they pass or a bound is hit.
Result<> work_until_verified(AgentInstance& agent);

}  // namespace licol::session
