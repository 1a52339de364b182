// Tokens and passwords in a repository's own settings, where a CI checkout leaves them.
#pragma once

#include "supervisor/git/config.h"

namespace licol::git {

// Of each repository at or below `top`, and of their submodules, with what they include under any condition.
[[nodiscard]] std::vector<std::string> settings_files(const std::string& top);

// Names the first setting that holds one or any of `tokens`, and nothing of the login.
[[nodiscard]] std::optional<std::string> find_login(const Config& config,
                                                    const std::vector<std::string>& tokens = {});

}  // namespace licol::git
