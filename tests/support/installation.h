#pragma once

#include <sys/types.h>

#include <string>

namespace licol::test {

// A copy of the build that any user can run. Its `tools` folder holds the probe.
const std::string& installation();
std::string licol_program();

// Set by the runner of the guest kernels, where everything is slow and systemd has pure cgroup v2.
bool is_guest();
// In a guest or under a sanitizer, where tests make fewer rounds.
bool is_slow();
uid_t ordinary_user();

}  // namespace licol::test
