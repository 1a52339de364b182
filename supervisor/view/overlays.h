// What an overlay's upper layer says, read from the host. A jail wrote it, so no link is followed.
#pragma once

#include <string>

#include "sandbox/jail/spec.h"
#include "sandbox/os/fd.h"
#include "sandbox/os/status.h"

namespace licol::view {

// It stands for a name that was removed. A jail can make no other device.
[[nodiscard]] inline bool is_whiteout(const Status& status) {
  return status.type() == S_IFCHR;
}
Result<> make_whiteout(const std::string& path);

// No lower layer shows in an opaque folder. These take O_PATH descriptors, and the right to read.
[[nodiscard]] bool is_opaque(const Fd& folder);
Result<> make_opaque(const std::string& folder);

// False only if it is known that the kernel has not copied the file from a lower layer.
[[nodiscard]] bool may_be_copied_up(const Fd& file);

// Whether the upper layer keeps the lower ones' entry at this relative path from showing.
[[nodiscard]] bool hides(const std::string& upper, const std::string& relative);

// Whether a jail has made this file of the overlay itself, under a name that the host does not have.
[[nodiscard]] bool is_jails_own(const sandbox::Mount& overlay, const std::string& path, const Status& status);
// From now on it counts as such.
void forget_origin(const sandbox::Mount& overlay, const std::string& path);

}  // namespace licol::view
