// Copies of the folders that a suite names. No link is ever followed, in the source or in the copy.
#pragma once

#include <string>

#include "sandbox/os/fd.h"

namespace licol::eval {

// Whether it can be copied: within the limits, and with only files, folders and links in it.
Result<> check_fixture(const Fd& suite_folder, const std::string& path);

// Over what the workspace already has.
Result<> copy_fixture(const Fd& suite_folder, const std::string& path, const Fd& workspace);

}  // namespace licol::eval
