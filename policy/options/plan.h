// The file that `--plan` names. docs/agent.md describes it.
#pragma once

#include "policy/model/context.h"

namespace licol::policy {

Result<std::vector<PlanStep>> read_plan(std::string_view text, const Origin& file, const Context& context);

}  // namespace licol::policy
