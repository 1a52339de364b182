#include "sandbox/licold/user_cgroups.h"

#include <sys/sysinfo.h>

#include <map>

#include "sandbox/cgroup/cgroup.h"
#include "sandbox/os/files.h"
#include "sandbox/os/mount_table.h"
#include "sandbox/os/text.h"

namespace licol::service {
namespace {

using sandbox::CgroupPlace;
using sandbox::Controller;

constexpr std::string_view kUserPrefix = "licol-user-";

std::string name_of_user(uid_t user) {
  return fmt::format("{}{}", kUserPrefix, user);
}

std::string name_of_run(std::uint64_t run) {
  return fmt::format("run-{}", run);
}

std::uint64_t sysctl(const std::string& name) {
  return parse_number<std::uint64_t>(trim(read_file(AT_FDCWD, "/proc/sys/" + name).value_or(""))).value_or(0);
}

// Only root can enter it, so no user locks another's.
Result<Fd> make_cgroup(int parent, const std::string& name) {
  if (mkdirat(parent, name.c_str(), 0700) != 0 && errno != EEXIST)
    return fail_with(errno, "make the cgroup {}", name);
  return open_at(parent, name, O_PATH | O_DIRECTORY);
}

// What systemd sets on all of a user's sessions together, or 0.
std::uint64_t limit_on_slice(const CgroupPlace& callers, uid_t user, Controller controller) {
  const std::string slice = fmt::format("/user-{}.slice", user);
  const std::size_t start = callers.folder.find(slice + '/');
  return start == std::string::npos
             ? 0
             : tightest_limit({callers.folder.substr(0, start) + slice, callers.unified}, controller);
}

// One hierarchy's part of a run.
struct Branch {
  Fd user;
  Fd run;
  bool unified = false;
};

Result<Branch> make_branch(const CgroupPlace& home, uid_t user, std::uint64_t run) {
  Branch branch{.unified = home.unified};
  branch.user = TRY(make_cgroup(AT_FDCWD, join(home.folder, name_of_user(user))));
  branch.run = TRY(make_cgroup(branch.user.get(), name_of_run(run)));
  if (!home.unified) return branch;
  // There a jail's cgroup is its user's, who can make more in it.
  TRY(write_control(branch.user.get(), "cgroup.max.descendants", "4096"));
  TRY(write_control(branch.user.get(), "cgroup.max.depth", "8"));
  return branch;
}

Result<> enter(const Branch& branch) {
  if (!branch.unified) return write_control(branch.run.get(), "tasks", "0");
  const Fd leaf = TRY(make_cgroup(branch.run.get(), "launcher"));
  return write_control(leaf.get(), "cgroup.procs", "0");
}

}  // namespace

UserCgroups::UserCgroups(sandbox::CgroupPlaces home, unsigned memory_percent)
    : home_(std::move(home)),
      mount_table_(read_file(AT_FDCWD, "/proc/self/mountinfo", kMaxMountTableBytes).value_or("")) {
  struct sysinfo machine {};
  sysinfo(&machine);
  bounds_[Controller::memory] = std::uint64_t{machine.totalram} * machine.mem_unit / 100 * memory_percent;
  bounds_[Controller::pids] = std::min(sysctl("kernel/pid_max"), sysctl("kernel/threads-max")) / 3;
  for (const Result<CgroupPlace>& place : home_.values) {
    if (!place) continue;
    for (const FolderEntry& entry : entries_in(AT_FDCWD, place->folder)) {
      if (entry.name.starts_with(kUserPrefix))
        sandbox::remove_cgroup(AT_FDCWD, join(place->folder, entry.name));
    }
  }
}

Result<> UserCgroups::check_can_bound() const {
  for (const Controller controller : {Controller::memory, Controller::pids}) {
    if (!home_[controller])
      return fail("it has no cgroups to bound a user with: {}", home_[controller].error().message);
  }
  return {};
}

Result<RunCgroups> UserCgroups::enter_run(uid_t user, std::uint64_t run,
                                          const std::string& memberships) const {
  RunCgroups made{.places = home_};
  std::map<std::string, Branch> branches;
  for (const Controller controller : sandbox::kControllers) {
    const auto callers = sandbox::locate_cgroup(controller, memberships, mount_table_);
    const std::uint64_t inherited = callers ? tightest_limit(*callers, controller) : 0;
    const Result<CgroupPlace>& home = home_[controller];
    if (!home && inherited != 0)
      return fail("the service cannot keep your limit on {}: {}", name_of(controller), home.error().message);
    if (!home) continue;
    if (!branches.contains(home->folder)) {
      Branch fresh = TRY(make_branch(*home, user, run));
      branches.emplace(home->folder, std::move(fresh));
    }
    const Branch& branch = branches.at(home->folder);
    for (const Fd* folder : {&branch.user, &branch.run}) {
      if (branch.unified)
        TRY(write_control(folder->get(), "cgroup.subtree_control", fmt::format("+{}", name_of(controller))));
    }
    const std::uint64_t of_slice = callers ? limit_on_slice(*callers, user, controller) : 0;
    const std::uint64_t bound = of_slice == 0 || bounds_[controller] == 0
                                    ? of_slice + bounds_[controller]
                                    : std::min(of_slice, bounds_[controller]);
    // A run from outside the slice must not lift what another has set.
    const std::uint64_t in_force =
        tightest_limit({join(home->folder, name_of_user(user)), home->unified}, controller);
    if (bound != 0 && (in_force == 0 || bound < in_force))
      TRY(sandbox::set_limit(branch.user, branch.unified, controller, bound));
    if (inherited != 0) TRY(sandbox::set_limit(branch.run, branch.unified, controller, inherited));
    made.places[controller] = CgroupPlace{proc_path(branch.run.get()), branch.unified};
  }
  for (auto& [home, branch] : branches) {
    TRY(enter(branch));
    made.folders.push_back(std::move(branch.run));
  }
  return made;
}

bool UserCgroups::remove_run(uid_t user, std::uint64_t run) const {
  return std::ranges::all_of(home_.values, [&](const Result<CgroupPlace>& home) {
    return !home ||
           sandbox::remove_cgroup(AT_FDCWD, join(join(home->folder, name_of_user(user)), name_of_run(run)));
  });
}

void UserCgroups::remove_user(uid_t user) const {
  for (const Result<CgroupPlace>& home : home_.values) {
    if (home) sandbox::remove_cgroup(AT_FDCWD, join(home->folder, name_of_user(user)));
  }
}

}  // namespace licol::service
