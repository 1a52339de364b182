// Judges what a jail wants to put in the files that tell the host's git what to run and where to look.
#pragma once

#include <string>

#include "supervisor/guard/names.h"

namespace licol::guard {

// Returns the text to put at `path` in place of `before`, or says what is wrong with it. Anchors the folders
// that it names.
[[nodiscard]] Result<std::string> vet_git_file(Names& names, const sandbox::JailRoot& root, GitPart part,
                                               const std::string& path, const std::string& before,
                                               const std::string& text);

}  // namespace licol::guard
