// The tools as the model knows them, and the check of its arguments against that same description.
#pragma once

#include "policy/policy.h"
#include "sandbox/os/result.h"
#include "supervisor/conductor/library.h"
#include "supervisor/protocol/conversation.h"

namespace licol::conductor {

using protocol::Block;
using protocol::Json;

// Those that the policy leaves, each with a name, a description and parameters.
[[nodiscard]] Json describe_tools(const policy::Loop& loop, const Library& library, const Json& of_servers);

// The error is for the model.
[[nodiscard]] Result<Json> checked_arguments(const Json& tools, const Block& call);

}  // namespace licol::conductor
