// Tokens and passwords in a repository's own settings, where a CI checkout leaves them.
#pragma once

#include "supervisor/git/config.h"

namespace licol::git {

// Of the repository at `top` and its submodules, with what they include under any condition.
[[nodiscard]] std::vector<std::string> settings_files(const std::string& top);

// Names the first setting that holds one, and nothing of the login.
[[nodiscard]] std::optional<std::string> find_login(const Config& config);

}  // namespace licol::git
