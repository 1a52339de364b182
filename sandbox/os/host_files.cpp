#include "sandbox/os/host_files.h"

#include <fcntl.h>

namespace licol {

gid_t own_group() {
  return host_files != nullptr ? host_files->group : getegid();
}

std::vector<gid_t> other_groups() {
  if (host_files != nullptr) return host_files->other_groups;
  std::vector<gid_t> groups(static_cast<std::size_t>(std::max(getgroups(0, nullptr), 0)));
  groups.resize(
      static_cast<std::size_t>(std::max(getgroups(static_cast<int>(groups.size()), groups.data()), 0)));
  return groups;
}

Result<> set_group(const Fd& file, gid_t group, bool names_owner) {
  if (host_files != nullptr && group != static_cast<gid_t>(-1)) {
    if (group != host_files->group) return host_files->set_group(file.get(), group);
    group = host_files->group_inside;
  }
  TRY(sys(fchownat(file.get(), "", names_owner ? geteuid() : static_cast<uid_t>(-1), group, AT_EMPTY_PATH),
          "change a file's group"));
  return {};
}

bool link_file(int folder, const std::string& name, int new_folder, const std::string& new_name) {
  if (linkat(folder, name.c_str(), new_folder, new_name.c_str(), 0) == 0) return true;
  if (errno != EXDEV || host_files == nullptr) return false;
  const Fd file(openat(folder, name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  return file && host_files->link(file.get(), new_folder, new_name);
}

}  // namespace licol
