#include "sandbox/cgroup/locate.h"

#include "sandbox/os/mount_table.h"
#include "sandbox/os/text.h"

namespace licol::sandbox {
namespace {

// Lines are ID:CONTROLLERS:PATH, with no controllers for v2.
std::optional<std::string_view> path_in(std::string_view memberships, std::string_view controller) {
  for (const std::string_view line : split(memberships, "\n")) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string_view controllers = line.substr(first + 1, second - first - 1);
    if (controller.empty() ? controllers.empty() : contains(split(controllers, ","), controller))
      return line.substr(second + 1);
  }
  return std::nullopt;
}

}  // namespace

std::optional<CgroupPlace> locate_cgroup(Controller controller, std::string_view memberships,
                                         std::string_view mounts) {
  const auto legacy_path = path_in(memberships, name_of(controller));
  const auto path = legacy_path ? legacy_path : path_in(memberships, "");
  if (!path || !path->starts_with('/')) return std::nullopt;
  if (path->starts_with("/..")) return std::nullopt;  // Outside our cgroup namespace.

  std::optional<CgroupPlace> place;  // The last match wins, as a later mount covers an earlier one.
  for (const MountLine& mount : parse_mount_table(mounts)) {
    if (mount.type != (legacy_path ? "cgroup" : "cgroup2")) continue;
    if (legacy_path && !contains(split(mount.options, ","), name_of(controller))) continue;
    if (is_within(*path, mount.root))
      place = {join(mount.path, relative_to(*path, mount.root)), !legacy_path};
  }
  return place;
}

}  // namespace licol::sandbox
