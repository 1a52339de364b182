#include "sandbox/cgroup/cgroup_home.h"

#include <sys/xattr.h>

#include "sandbox/cgroup/systemd_scope.h"
#include "sandbox/os/files.h"
#include "sandbox/os/mount_table.h"
#include "sandbox/os/text.h"

namespace licol::sandbox {
namespace {

constexpr std::string_view kLeaf = "supervisor";

std::string read_or_empty(const std::string& folder, std::string_view file) {
  return read_file(AT_FDCWD, join(folder, file)).value_or("");
}

bool is_hierarchy_root(const std::string& folder) {
  return access(join(folder, "cgroup.type").c_str(), F_OK) != 0;
}

// systemd takes the controllers back from any cgroup that it did not delegate.
bool is_delegated(const std::string& folder) {
  if (access(join(folder, "cgroup.subtree_control").c_str(), W_OK) != 0) return false;
  return !systemd_is_running() || getxattr(folder.c_str(), "user.delegate", nullptr, 0) > 0 ||
         getxattr(folder.c_str(), "trusted.delegate", nullptr, 0) > 0;
}

// A scope is made beside the unit that we are in, so that unit's limits would stop applying.
Result<> check_nothing_is_left_behind(const std::string& own_folder) {
  for (std::string folder = own_folder; !folder.ends_with(".slice") && !is_hierarchy_root(folder);
       folder = parent_of(folder)) {
    for (const char* file : {"memory.max", "memory.high", "cpu.max"}) {
      const std::string limit = read_or_empty(folder, file);
      if (limit.empty() || limit.starts_with("max")) continue;
      return fail("{} is not delegated to licol alone, and leaving it would escape its {}", folder, file);
    }
  }
  return {};
}

}  // namespace

CgroupHome::CgroupHome(std::vector<pid_t> processes) : processes_(std::move(processes)) {
  locate_all();
  const auto is_unified = [](const Result<CgroupPlace>& place) { return place && place->unified; };
  const auto unified = std::ranges::find_if(places_.values, is_unified);
  if (unified == places_.values.end()) return;
  // On a hybrid host, moving would also leave the v1 cgroups that we were started in.
  const bool is_hybrid = !std::ranges::all_of(places_.values, is_unified);
  const Result<> claimed = is_hybrid ? fail("it is on cgroup v2 while other controllers are on v1")
                                     : claim_unified((*unified)->folder);
  for (const Controller controller : kControllers) {
    Result<CgroupPlace>& place = places_[controller];
    if (!is_unified(place)) continue;
    const auto enabled = claimed.and_then([&]() -> Result<> {
      if (!contains(split(read_or_empty(place->folder, "cgroup.controllers"), " \n"), name_of(controller)))
        return fail("the {} controller is not delegated to {}", name_of(controller), place->folder);
      return write_control(AT_FDCWD, join(place->folder, "cgroup.subtree_control"),
                           fmt::format("+{}", name_of(controller)));
    });
    if (!enabled) place = tl::unexpected(enabled.error());
  }
}

CgroupHome::~CgroupHome() {
  if (borrowed_.empty()) return;
  // Nothing can be done about a failure here, and the cgroup's owner removes it with all that is beneath it.
  for (const Controller controller : kControllers) {
    std::ignore = write_control(AT_FDCWD, join(borrowed_, "cgroup.subtree_control"),
                                fmt::format("-{}", name_of(controller)));
  }
  // With those that we have started since.
  const std::string members = read_or_empty(join(borrowed_, kLeaf), "cgroup.procs");
  for (const std::string_view member : split(members, "\n"))
    std::ignore = write_control(AT_FDCWD, join(borrowed_, "cgroup.procs"), member);
  rmdir(join(borrowed_, kLeaf).c_str());
}

void CgroupHome::locate_all() {
  const std::string memberships = read_or_empty("/proc/self", "cgroup");
  const std::string mounts = read_file(AT_FDCWD, "/proc/self/mountinfo", kMaxMountTableBytes).value_or("");
  for (const Controller controller : kControllers) {
    auto place = locate_cgroup(controller, memberships, mounts);
    places_[controller] = fail("no {} cgroup is mounted", name_of(controller));
    if (place) places_[controller] = std::move(*place);
  }
}

Result<> CgroupHome::claim_unified(std::string folder) {
  // The root may hold processes and hand out controllers at once.
  if (is_hierarchy_root(folder) && !systemd_is_running()) return {};
  if (is_delegated(folder) && is_ours_alone(folder)) {
    borrowed_ = folder;
  } else {
    if (!systemd_is_running()) return fail("{} is not delegated to licol alone", folder);
    TRY(check_nothing_is_left_behind(folder));
    TRY(move_to_delegated_scope(processes_, folder));
    locate_all();
    const CgroupPlace scope = TRY(places_[Controller::memory]);
    folder = scope.folder;
  }
  const std::string leaf = join(folder, kLeaf);
  if (mkdir(leaf.c_str(), 0755) != 0 && errno != EEXIST) return fail_with(errno, "make the cgroup {}", leaf);
  for (const pid_t process : processes_)
    TRY(write_control(AT_FDCWD, join(leaf, "cgroup.procs"), std::to_string(process)));
  return {};
}

bool CgroupHome::is_ours_alone(const std::string& folder) const {
  const std::string members = read_or_empty(folder, "cgroup.procs");
  return std::ranges::all_of(split(members, "\n"), [&](std::string_view member) {
    return contains(processes_, parse_number<pid_t>(member).value_or(0));
  });
}

}  // namespace licol::sandbox
