// The tools as the model knows them, and the check of its arguments against that same description.
#pragma once

#include "agent/protocol/conversation.h"
#include "agent/session/skill_library.h"
#include "policy/model/policy.h"
#include "sandbox/os/result.h"

namespace licol::session {

using protocol::Block;
using protocol::Json;

// Those that the policy leaves, each with a name, a description and parameters.
[[nodiscard]] Json describe_tools(const policy::LoopSettings& loop, const SkillLibrary& library,
                                  const Json& of_servers);

// The error is for the model.
Result<Json> checked_arguments(const Json& tools, const Block& call);

}  // namespace licol::session
