#include "supervisor/view/guarded_mounts.h"

#include <fcntl.h>

#include <algorithm>
#include <map>

#include "sandbox/os/files.h"
#include "sandbox/os/mount_table.h"
#include "sandbox/os/text.h"

namespace licol::view {
namespace {

// The jail could unlock a folder of the user's own.
Result<> check_stays_closed(const std::string& mount, const sandbox::JailRoot& root) {
  std::string folder = parent_of(mount);
  while (folder != "/" && !root.open(folder, O_PATH)) folder = parent_of(folder);
  const Status status = TRY(root.examine(folder));
  if (status.user == geteuid())
    return fail("the mount at {} lies below {}, which needs `chmod u+x`", mount, folder);
  return {};
}

}  // namespace

Result<std::vector<Fd>> open_guarded_mounts(const ViewPlan& plan, const sandbox::JailRoot& root) {
  std::vector<Fd> opened;
  if (plan.guarded.empty()) return opened;
  const std::string table = TRY(read_file(root.fd().get(), "proc/1/mountinfo", kMaxMountTableBytes));
  const std::vector<MountLine> mounts = parse_mount_table(table);
  std::map<std::uint64_t, const MountLine*> by_id;
  for (const MountLine& mount : mounts) by_id[mount.id] = &mount;

  for (const MountLine& mount : mounts) {
    if (!plan.is_guarded(mount.path) || plan.is_masked(mount.path) || plan.has_substitute(mount.path))
      continue;
    if (mount.type == "proc") continue;  // The kernel allows no such mark there.
    auto top = root.open(mount.path, O_PATH | O_NOFOLLOW);
    if (top && examine(top->get()).value_or(Status{}).mount == mount.id) {
      opened.push_back(std::move(*top));
      continue;
    }
    // The jail cannot reach it either if another mount hides it, or a folder above it is closed to the user.
    const auto hides_it = [&](const MountLine& other) {
      if (other.id == mount.id || !is_within(mount.path, other.path)) return false;
      for (auto above = by_id.find(mount.parent); above != by_id.end();
           above = by_id.find(above->second->parent)) {
        if (above->first == other.id) return false;
        if (above->second->parent == above->first) break;
      }
      return true;
    };
    if (std::ranges::any_of(mounts, hides_it)) continue;
    if (!failed_with(top, EACCES))
      return fail("the mount at {} moved before it could be guarded", mount.path);
    TRY(check_stays_closed(mount.path, root));
  }
  return opened;
}

}  // namespace licol::view
