// One reader for each format. Each takes the keys that it knows from the root table.
#pragma once

#include <set>
#include <string>

#include "policy/import/draft.h"
#include "policy/import/section.h"

namespace licol::policy::importing {

// `path` is the file's own.
void read_common_form(PolicyDraft& draft, Section& root, const std::string& path);
void read_claude(PolicyDraft& draft, Section& root, const std::string& path);
void read_sandbox_runtime(PolicyDraft& draft, Section& root, const std::string& path);
void read_codex(PolicyDraft& draft, Section& root, const std::string& path);

// The tables that sandbox-runtime's settings share with Claude Code's `sandbox`.
// Relative paths start from `folder`. Returns the names of the variables that commands must not see.
std::set<std::string> read_sandbox_tables(PolicyDraft& draft, Section& sandbox, const std::string& folder);

}  // namespace licol::policy::importing
