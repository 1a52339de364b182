// One reader for each format. Each takes the keys that it knows from the root table.
#pragma once

#include <string>

#include "policy/import/draft.h"
#include "policy/import/section.h"

namespace licol::policy::importing {

// `path` is the file's own.
void read_common_form(PolicyDraft& draft, Section& root, const std::string& path);
void read_claude(PolicyDraft& draft, Section& root, const std::string& path);
void read_sandbox_runtime(PolicyDraft& draft, Section& root, const std::string& path);
void read_codex(PolicyDraft& draft, Section& root, const std::string& path);

}  // namespace licol::policy::importing
