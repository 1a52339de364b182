// The jail's home folder: private, and kept from one run in a repository to the next.
#pragma once

#include "supervisor/git/user_settings.h"
#include "supervisor/host/account.h"
#include "supervisor/view/layout.h"
#include "supervisor/view/scan.h"

namespace licol::view {

constexpr const char* kGitIgnore = "/run/licol/gitignore";

// Makes a home beneath the state folder, with git's settings and links to the installations, and returns its
// path.
Result<std::string> prepare_home(const Account& account, const std::string& name,
                                 const std::vector<std::string>& installations);

// A repository's home goes by the path of its git folder.
Result<std::string> prepare_repository_home(const Account& account, const std::string& git_folder,
                                            const std::vector<std::string>& installations);
// Each harness has one of its own beside that.
Result<std::string> prepare_harness_home(const Account& account, const std::string& repositorys_home,
                                         const std::string& harness,
                                         const std::vector<std::string>& installations);
// Homes from version 1 do not say whose they are.
[[nodiscard]] std::set<std::string> repositories_with_homes(const Account& account);
[[nodiscard]] bool has_home(const Account& account, const std::string& git_folder);
// Unless the new path has one already.
void move_home(const Account& account, const std::string& former, const std::string& git_folder);
Result<> remove_home(const Account& account, const std::string& git_folder);
// The same in memory, for one jail.
void add_fresh_home(Layout& layout, const Account& account, const std::vector<std::string>& installations);

// Earlier jails wrote a home, so none of these follows a link. What is in the way goes.
Result<Fd> force_folder(const Fd& home, const std::string& relative);
Result<> force_link(const Fd& home, const std::string& relative, const std::string& target);
Result<> force_file(const Fd& home, const std::string& relative, std::string_view contents);
Result<std::string> read_in_home(const Fd& home, const std::string& relative);
// Unless something is in the way.
void add_folder(const Fd& home, const std::string& relative);
void remove_from_home(const Fd& home, const std::string& relative);

// Gives git the user's name, email and ignore list, and has it ignore the masks, which it could not read.
void add_git_settings(Layout& layout, const git::UserSettings& settings, std::string ignored,
                      const Findings& findings, bool has_other_worktrees);

}  // namespace licol::view
