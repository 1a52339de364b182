#include "sandbox/cgroup/locate.h"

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
    if (controller.empty() ? controllers.empty() : contains(split(controllers, ","), controller)) {
      return line.substr(second + 1);
    }
  }
  return std::nullopt;
}

// mountinfo writes a space, tab, newline or backslash as three octal digits after a backslash.
std::string unescape(std::string_view field) {
  std::string text;
  while (!field.empty()) {
    const auto escaped =
        field.size() >= 4 && field[0] == '\\' ? parse_number<char>(field.substr(1, 3), 8) : std::nullopt;
    text += escaped.value_or(field[0]);
    field.remove_prefix(escaped ? 4 : 1);
  }
  return text;
}

}  // namespace

std::optional<CgroupPlace> locate_cgroup(Controller controller, std::string_view memberships,
                                         std::string_view mounts) {
  const auto legacy_path = path_in(memberships, name_of(controller));
  const auto path = legacy_path ? legacy_path : path_in(memberships, "");
  if (!path || path->starts_with("/..")) return std::nullopt;  // Outside our cgroup namespace.

  std::optional<CgroupPlace> place;  // The last match wins, as a later mount covers an earlier one.
  for (const std::string_view line : split(mounts, "\n")) {
    const std::size_t type = line.find(legacy_path ? " - cgroup " : " - cgroup2 ");
    if (type == std::string_view::npos) continue;
    if (legacy_path && !contains(split(line.substr(line.rfind(' ') + 1), ","), name_of(controller))) continue;
    const std::vector<std::string_view> fields = split(line.substr(0, type), " ");
    if (fields.size() < 5) continue;
    const std::string mount_root = unescape(fields[3]);
    if (is_within(*path, mount_root))
      place = {join(unescape(fields[4]), relative_to(*path, mount_root)), !legacy_path};
  }
  return place;
}

}  // namespace licol::sandbox
