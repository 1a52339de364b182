#include "supervisor/host/host_program.h"

#include <fmt/format.h>

#include "sandbox/os/text.h"
#include "supervisor/host/resolve.h"

namespace licol {

bool is_in_a_jails_reach(std::string_view path, const IsWritable& is_writable) {
  if (!path.starts_with('/')) return true;
  const Resolved resolved = resolve_as_far_as_possible(std::string(path));
  return is_writable(resolved.path) ||
         std::ranges::any_of(resolved.links, [&](const Link& link) { return is_writable(link.path); });
}

std::vector<std::string> environment_out_of_reach(const Variables& host, const IsWritable& is_writable) {
  const auto is_unsafe = [&](std::string_view path) { return is_in_a_jails_reach(path, is_writable); };
  std::vector<std::string> environment;
  for (auto [name, value] : host) {
    if (name.ends_with("PATH")) {
      std::vector<std::string_view> folders = split(value, ":");
      std::erase_if(folders, is_unsafe);
      value = fmt::format("{}", fmt::join(folders, ":"));
    }
    const bool leads_in = value.starts_with('/') && !name.ends_with("PATH") && is_unsafe(value);
    if (!value.empty() && !leads_in) environment.push_back(name + '=' + value);
  }
  return environment;
}

}  // namespace licol
