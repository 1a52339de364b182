// What licol keeps between runs. docs/formats.md describes the layout.
#pragma once

#include <string>

#include "policy/model/context.h"
#include "sandbox/os/fd.h"
#include "supervisor/host/account.h"

namespace licol {

// Makes the folder and those above it, for the user alone.
Result<> make_private_folders(const std::string& path);

// A user such as nobody has no home to keep a journal in, and gets a folder in /var/tmp.
Result<> settle_state_folder(Account& account);

// Makes a folder beneath the state folder, and returns its real path.
Result<std::string> state_subfolder(const Account& account, const std::string& relative);

// Whatever modes they have left in it.
Result<> remove_what_jails_left(const std::string& folder);

// A file name that stands for a path.
[[nodiscard]] std::string key_for(const std::string& path);

[[nodiscard]] std::string folder_of_stages(const Account& account, const std::string& workspace);
// In the folder of the run that has applied a stage.
constexpr const char* kAppliedStage = "applied-stage";

// For the lock that runs take on the trees that they write.
Result<Fd> open_lock_of_trees(const Account& account);

// True only the first time for each topic, so that a notice about this host is given once.
bool is_news(const Account& account, const std::string& topic);

// Whether the user has trusted exactly this widening, in this workspace.
[[nodiscard]] bool is_trusted(const Account& account, const std::string& workspace,
                              const policy::Widening& widening);
Result<> record_trust(const Account& account, const std::string& workspace, const policy::Widening& widening);

}  // namespace licol
