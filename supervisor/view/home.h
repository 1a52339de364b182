// The jail's home folder: private, and kept from one run in a repository to the next.
#pragma once

#include <set>

#include "sandbox/os/fd.h"
#include "supervisor/host/account.h"
#include "supervisor/view/layout.h"

namespace licol::view {

// Where the jail has its home: at the path of the user's, unless a grant shows the user's own files in all
// of that, or at one of `own_paths`, where a harness needs its private ones.
std::string choose_home_path(const Layout& layout, const std::string& users_home,
                             const std::vector<std::string>& own_paths);

// Makes a home beneath the state folder, and returns its path.
Result<std::string> prepare_home(const Account& account, const std::string& name);
// A repository's home goes by the path of its git folder.
Result<std::string> prepare_repository_home(const Account& account, const std::string& git_folder);
// Each harness has one of its own beside that.
Result<std::string> prepare_harness_home(const Account& account, const std::string& repositorys_home,
                                         const std::string& harness);

// What a home has beside it, where no jail can change it.
constexpr const char* kPlacedList = ".placed";
constexpr const char* kLayersFolder = ".layers";
// Homes from version 1 do not say whose they are.
[[nodiscard]] std::set<std::string> repositories_with_homes(const Account& account);
[[nodiscard]] bool has_home(const Account& account, const std::string& git_folder);
// Unless the new path has one already.
void move_home(const Account& account, const std::string& former, const std::string& git_folder);
Result<> remove_home(const Account& account, const std::string& git_folder);

// At its top, without the hidden ones.
[[nodiscard]] std::set<std::string> visible_names_in(const std::string& home);

// Earlier jails wrote a home, so none of these follows a link. What is in the way goes.
Result<Fd> force_folder(const Fd& home, const std::string& relative);
Result<> force_link(const Fd& home, const std::string& relative, const std::string& target);
Result<> force_file(const Fd& home, const std::string& relative, std::string_view contents,
                    mode_t mode = 0600);
// Renames it, if it is there. `restore_name` brings it back once the name is free again.
Result<> set_aside(const Fd& home, const std::string& relative);
void restore_name(const Fd& home, const std::string& relative);
Result<std::string> read_in_home(const Fd& home, const std::string& relative);
// Unless something is in the way.
void add_folder(const Fd& home, const std::string& relative);
void remove_from_home(const Fd& home, const std::string& relative);

}  // namespace licol::view
