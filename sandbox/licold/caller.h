// The process that calls the service, as the kernel describes it. Its jail is no child of its own, so it must
// be given what a child would inherit.
#pragma once

#include <sys/capability.h>
#include <sys/socket.h>

#include <span>

#include "sandbox/os/channel.h"

namespace licol::service {

// What confines a process, and cannot be put on another.
struct Confinement {
  std::vector<std::string> namespaces;  // Of users, processes and cgroups.
  std::string filters;
  std::string no_new_privileges;  // Landlock needs it, and shows in no other way.
  std::string label;              // Of AppArmor or SELinux.
};

[[nodiscard]] Confinement confinement_of(int folder, const std::string& process);

class Caller {
 public:
  static Result<Caller> hold(const Channel& connection, const ucred& peer);

  // Otherwise the service would be a way out of another sandbox.
  Result<> check_is_no_more_confined_than(const Confinement& service) const;

  // The text of its /proc/PID/cgroup.
  [[nodiscard]] std::string memberships() const;

  // This process takes the caller's namespaces, limits, priority, umask, ignored signals, groups and user.
  Result<> become(std::span<const cap_value_t> kept) const;

 private:
  Result<> take_limits() const;
  Result<> take_attributes() const;

  ucred peer_{};
  std::vector<gid_t> groups_;
  Fd process_;  // Its folder in /proc, which never comes to name another.
  Fd root_;
  std::vector<Fd> namespaces_;
};

}  // namespace licol::service
