// licol-ns-helper does what only a process inside the jail's namespaces can. It is
// started for each job, is not in the jail's PID namespace, and so cannot be seen or reached from there.
#pragma once

#include <array>
#include <climits>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "sandbox/os/channel.h"

namespace licol::sandbox {

// The first descriptor of each job is a pidfd of the jail's init.
struct HelperJob {
  enum class Kind : std::uint8_t {
    cover,        // Descriptors: the cover, and what it goes over.
    substitute,   // The same.
    bind,         // Descriptors: the socket, and the folder that `path` starts from.
    copy_in,      // Descriptors: the host's file at `path`, and what its copy is mounted on.
    move,         // Descriptors: a mount, and its new place.
    open_root,    // Answers with a writable copy of the jail's root, without the mounts in it.
    make_socket,  // Descriptor: a network namespace. Answers with a TCP socket there.
    refresh,      // Descriptor: the top of an overlay.
  };
  Kind kind = Kind::cover;
  mode_t umask = 0;
  std::uint64_t attributes = 0;  // Of a mount.
  int family = 0;
  std::array<char, PATH_MAX> path{};
};

// Does a job on its three descriptors. Returns the one that the job answers with, if any.
using HelperRunner = std::function<Result<Fd>(const HelperJob&, std::span<const int>)>;

// Opens the program now, as a jail may be able to replace it.
Result<HelperRunner> open_ns_helper();

class NamespaceHelper {
 public:
  NamespaceHelper(HelperRunner runner, const Fd& init) : runner_(std::move(runner)), init_(init) {}

  // Mounts a read-only copy of `cover` on `target`. Both are in the jail's mounts.
  Result<> cover(const Fd& cover, const Fd& target) const;
  Result<> substitute(const Fd& copy, const Fd& target) const;
  Result<> bind(const Fd& socket, const Fd& folder, const std::string& path, mode_t umask) const;

  // Mounts the host's `path`, which must still lead to `source`, on `target` in the jail's mounts.
  Result<> copy_in(const std::string& path, const Fd& source, const Fd& target,
                   std::uint64_t attributes) const;
  Result<> move(const Fd& mount, const Fd& target) const;
  Result<Fd> open_root_to_write() const;
  Result<Fd> make_socket(const Fd& network, int family) const;
  // Has an overlay that this jail has made forget the names that nobody is using, and so look at its layers
  // again.
  Result<> refresh(const Fd& overlay) const;

 private:
  Result<Fd> run(HelperJob job, const Fd& first, const Fd& second, const std::string& path = {}) const;

  HelperRunner runner_;
  const Fd& init_;
};

}  // namespace licol::sandbox
