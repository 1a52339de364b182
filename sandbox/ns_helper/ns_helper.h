// licol-ns-helper does the two things that only a process inside the jail's mount namespace can. It is
// started for each job, is not in the jail's PID namespace, and so cannot be seen or reached from there.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "sandbox/os/channel.h"

namespace licol::sandbox {

// The first descriptor of each job is a pidfd of the jail's init.
struct HelperJob {
  enum class Kind : std::uint8_t {
    cover,       // Descriptors: the cover, and what it goes over.
    substitute,  // The same.
    bind,        // Descriptors: the socket, and the folder that `address` starts from.
  };
  Kind kind = Kind::cover;
  mode_t umask = 0;
  std::array<char, 108> address{};
};

class NamespaceHelper {
 public:
  NamespaceHelper(Fd program, const Fd& init) : program_(std::move(program)), init_(init) {}

  // Mounts a read-only copy of `cover` on `target`. Both are in the jail's mounts.
  Result<> cover(const Fd& cover, const Fd& target) const;
  Result<> substitute(const Fd& copy, const Fd& target) const;
  Result<> bind(const Fd& socket, const Fd& folder, const std::string& path, mode_t umask) const;

 private:
  Result<> run(const HelperJob& job, const Fd& first, const Fd& second) const;

  Fd program_;  // Opened before the jail ran, which may be able to replace it.
  const Fd& init_;
};

}  // namespace licol::sandbox
