#include <gtest/gtest.h>

#include "sandbox/cgroup/locate.h"

namespace licol::sandbox {
namespace {

std::string folder_of(Controller controller, std::string_view memberships, std::string_view mounts) {
  const auto place = locate_cgroup(controller, memberships, mounts);
  return place ? place->folder + (place->unified ? " v2" : " v1") : "none";
}

TEST(LocateCgroup, PrefersV1OnAHybridHostAndTellsCpuFromCpuset) {
  const char* memberships = "4:memory:/jobs/a:b\n3:cpuset:/other\n2:cpu,cpuacct:/\n0::/unit\n";
  const char* mounts =
      "1 0 0:1 / /sys/fs/cgroup/cpu,cpuacct rw shared:1 - cgroup cgroup rw,cpu,cpuacct\n"
      "2 0 0:2 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
      "3 0 0:3 / /sys/fs/cgroup/my\\040memory rw - cgroup cgroup rw,memory\n"
      "4 0 0:4 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n";
  EXPECT_EQ(folder_of(Controller::memory, memberships, mounts), "/sys/fs/cgroup/my memory/jobs/a:b v1");
  EXPECT_EQ(folder_of(Controller::cpu, memberships, mounts), "/sys/fs/cgroup/cpu,cpuacct v1");
  EXPECT_EQ(folder_of(Controller::pids, memberships, mounts), "/sys/fs/cgroup/unified/unit v2");
}

TEST(LocateCgroup, CountsFromTheRootOfAContainersMount) {
  const char* mounts = "1 0 0:1 /docker/abc /sys/fs/cgroup/pids rw - cgroup cgroup rw,pids\n";
  EXPECT_EQ(folder_of(Controller::pids, "1:pids:/docker/abc/job\n", mounts), "/sys/fs/cgroup/pids/job v1");
  EXPECT_EQ(folder_of(Controller::pids, "1:pids:/docker/abcd\n", mounts), "none");
}

TEST(LocateCgroup, NeverNamesACgroupThatIsNotOurOwn) {
  EXPECT_EQ(folder_of(Controller::pids, "0::/\n", "1 0 0:1 /../.. /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n"),
            "none");
  EXPECT_EQ(folder_of(Controller::pids, "0::/../x\n", "1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n"),
            "none");
  EXPECT_EQ(folder_of(Controller::pids, "0::\n", "1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n"),
            "none");
  EXPECT_EQ(folder_of(Controller::pids, "", ""), "none");
}

}  // namespace
}  // namespace licol::sandbox
