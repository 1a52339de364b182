// The jail's home folder: private, and kept from one run in a repository to the next.
#pragma once

#include "supervisor/git/user_settings.h"
#include "supervisor/host/account.h"
#include "supervisor/view/layout.h"
#include "supervisor/view/scan.h"

namespace licol::view {

constexpr const char* kGitIgnore = "/run/licol/gitignore";

// `git_folder` names the repository, so that its worktrees share one home.
[[nodiscard]] Result<> add_home(Layout& layout, const Account& account, const std::string& git_folder,
                                const std::vector<std::string>& installations);

// Gives git the user's name, email and ignore list, and has it ignore the masks, which it could not read.
void add_git_settings(Layout& layout, const git::UserSettings& settings, const Findings& findings);

}  // namespace licol::view
