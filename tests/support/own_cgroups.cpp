#include "support/own_cgroups.h"

#include <filesystem>
#include <thread>

#include "sandbox/cgroup/cgroup.h"
#include "sandbox/cgroup/locate.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "support/process.h"
#include "support/scratch.h"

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

// A process may outlive its parent for a moment, as bubblewrap's init does.
void remove_once_empty(const std::string& folder) {
  for (int tries = 0; tries < 100 && rmdir(folder.c_str()) != 0 && errno == EBUSY; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

}  // namespace

bool host_has_cgroup_v2() {
  return is_there("/sys/fs/cgroup/cgroup.controllers");
}

OwnCgroups::OwnCgroups(const std::string& name, std::optional<uid_t> delegated_to)
    : delegated_to_(delegated_to) {
  if (host_has_cgroup_v2()) return;
  for (const std::string& parent : cgroups_of(getpid())) {
    folders_.push_back(make_folder(join(parent, name)));
    if (delegated_to) give_to(folders_.back(), *delegated_to);
  }
}

OwnCgroups::~OwnCgroups() {
  for (const std::string& folder : children()) {
    if (!sandbox::remove_cgroup(AT_FDCWD, folder)) remove_once_empty(folder);
  }
  for (const std::string& folder : folders_) remove_once_empty(folder);
}

void OwnCgroups::enter() const {
  if (host_has_cgroup_v2() && delegated_to_) join_slice_of(*delegated_to_);
  for (const std::string& folder : folders_)
    must(write_control(AT_FDCWD, folder + "/tasks", "0") ? 0 : -1, folder.c_str());
}

std::set<std::string> cgroups_of(pid_t process) {
  const std::string memberships = contents_of(fmt::format("/proc/{}/cgroup", process));
  std::set<std::string> folders;
  for (const sandbox::Controller controller : sandbox::kControllers) {
    const auto place = sandbox::locate_cgroup(controller, memberships, contents_of("/proc/self/mountinfo"));
    if (place) folders.insert(place->folder);
  }
  return folders;
}

std::set<std::string> OwnCgroups::children() const {
  std::set<std::string> found;
  for (const std::string& folder : folders_) {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      if (entry.is_directory()) found.insert(entry.path());
    }
  }
  return found;
}

}  // namespace licol::test
