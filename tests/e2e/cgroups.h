// The cgroups that a test starts licol in.
#pragma once

#include <set>

#include "e2e/fixture.h"

namespace licol::test {

bool host_has_cgroup_v2();

// On v1, licol starts in new cgroups beneath the test's own, which belong to the user when it is rootless. On
// v2 it asks systemd for a scope, which an ordinary user's manager grants only to a process of that user's
// slice.
class CgroupTest : public JailTest {
 protected:
  CgroupTest();
  ~CgroupTest() override;

  // The folder of the process's cgroup in each hierarchy that has memory, pids or cpu.
  [[nodiscard]] static std::set<std::string> cgroups_of(pid_t process);
  // The jails' cgroups that exist beneath those that the test made. Always empty on v2.
  [[nodiscard]] std::set<std::string> jail_cgroups() const;

  std::vector<std::string> own_cgroups_;
};

}  // namespace licol::test
