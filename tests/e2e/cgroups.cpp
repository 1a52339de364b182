#include "e2e/cgroups.h"

#include <filesystem>

#include "sandbox/cgroup/locate.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol::test {
namespace {

// What a login does, without its cost: root has systemd put the process in a scope of the user's slice.
void join_slice_of(uid_t user) {
  const std::string unit = fmt::format("licol-test-{}.scope", getpid());
  const Outcome asked = run(
      {{"busctl", "call", "org.freedesktop.systemd1", "/org/freedesktop/systemd1",
        "org.freedesktop.systemd1.Manager", "StartTransientUnit", "ssa(sv)a(sa(sv))", unit, "fail", "2",
        "Slice", "s", fmt::format("user-{}.slice", user), "PIDs", "au", "1", std::to_string(getpid()), "0"}});
  must(-asked.status, "busctl");
  wait_until([&] { return contents_of("/proc/self/cgroup").find(unit) != std::string::npos; }, unit);
}

}  // namespace

bool host_has_cgroup_v2() {
  return is_there("/sys/fs/cgroup/cgroup.controllers");
}

CgroupTest::CgroupTest() {
  if (host_has_cgroup_v2()) {
    if (GetParam() == Mode::rootless) base_.steps.emplace_back([] { join_slice_of(user()); });
    return;
  }
  for (const std::string& parent : cgroups_of(getpid())) {
    const std::string folder = own_cgroups_.emplace_back(make_folder(join(parent, name_of(scratch_.path()))));
    if (GetParam() == Mode::rootless) give_to(folder, user());
    base_.steps.emplace_back(
        [folder] { must(write_control(AT_FDCWD, folder + "/tasks", "0") ? 0 : -1, folder.c_str()); });
  }
}

CgroupTest::~CgroupTest() {
  for (const std::string& folder : jail_cgroups()) {
    ADD_FAILURE() << folder << " was left behind";
    rmdir(folder.c_str());
  }
  for (const std::string& folder : own_cgroups_) EXPECT_EQ(rmdir(folder.c_str()), 0) << folder;
}

std::set<std::string> CgroupTest::cgroups_of(pid_t process) {
  const std::string memberships = contents_of(fmt::format("/proc/{}/cgroup", process));
  std::set<std::string> folders;
  for (const sandbox::Controller controller : sandbox::kControllers) {
    const auto place = sandbox::locate_cgroup(controller, memberships, contents_of("/proc/self/mountinfo"));
    if (place) folders.insert(place->folder);
  }
  return folders;
}

std::set<std::string> CgroupTest::jail_cgroups() const {
  std::set<std::string> found;
  for (const std::string& folder : own_cgroups_) {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      if (entry.is_directory()) found.insert(entry.path());
    }
  }
  return found;
}

}  // namespace licol::test
