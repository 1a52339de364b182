// Takes a plan's steps in order. The model is told of each, and has no way to skip one.
#pragma once

#include "agent/session/agent_instance.h"

namespace licol::session {

// Leaves out those that an earlier run has passed.
Result<> follow_plan(AgentInstance& agent);

// Each step and where it stands, for the model.
[[nodiscard]] std::string describe_plan(const std::vector<policy::PlanStep>& plan, const Progress& progress);

}  // namespace licol::session
