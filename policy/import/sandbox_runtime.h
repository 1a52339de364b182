// The tables that sandbox-runtime's settings share with Claude Code's `sandbox`.
#pragma once

#include <set>
#include <string>

#include "policy/import/draft.h"
#include "policy/import/section.h"

namespace licol::policy::importing {

// Relative paths start from `folder`. Returns the names of the variables that commands must not see.
std::set<std::string> read_sandbox_tables(PolicyDraft& draft, Section& sandbox, const std::string& folder);

}  // namespace licol::policy::importing
