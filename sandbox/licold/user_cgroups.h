// The service's cgroups: licol-user-UID bounds all of a user's runs, and beneath it run-N has the limits that
// licol itself was started under. Both are root's. The launcher makes the jail's cgroup in the second.
#pragma once

#include "sandbox/cgroup/cgroup_home.h"
#include "sandbox/os/fd.h"

namespace licol::service {

struct RunCgroups {
  sandbox::CgroupPlaces places;  // They lead through these descriptors, as the caller's mounts may differ.
  std::vector<Fd> folders;
};

class UserCgroups {
 public:
  // Removes what a killed service has left.
  UserCgroups(sandbox::CgroupPlaces home, unsigned memory_percent);

  Result<> check_can_bound() const;

  // Makes both and moves this process in. `memberships` is the caller's /proc/PID/cgroup.
  Result<RunCgroups> enter_run(uid_t user, std::uint64_t run, const std::string& memberships) const;

  // Returns false while a process is left in it.
  [[nodiscard]] bool remove_run(uid_t user, std::uint64_t run) const;
  void remove_user(uid_t user) const;

 private:
  sandbox::CgroupPlaces home_;
  std::string mount_table_;
  sandbox::CgroupLimits bounds_;
};

}  // namespace licol::service
