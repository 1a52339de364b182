#include "sandbox/jail/zones.h"

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol::sandbox {

Zone zone_of(const Mount& mount, const View& view) {
  if (mount.kind == MountKind::guarded) return Zone::guarded;
  if (mount.kind == MountKind::terminals) return Zone::free;
  if (mount.kind != MountKind::writable && mount.kind != MountKind::scratch && mount.kind != MountKind::lent)
    return Zone::closed;
  const bool holds_a_tree = std::ranges::any_of(view.mounts, [&](const Mount& inner) {
    return (inner.kind == MountKind::guarded || inner.kind == MountKind::read_only) &&
           is_within(inner.path, mount.path);
  });
  return holds_a_tree ? Zone::plain : Zone::free;
}

Result<Fd> JailRoot::open(const std::string& path, int flags) const {
  return open_without_links(root_.get(), path == "/" ? "." : path.substr(1), flags);
}

Result<Status> JailRoot::examine(const std::string& path) const {
  const auto file = open(path, O_PATH | O_NOFOLLOW);
  if (failed_with(file, ENOENT) || failed_with(file, ENOTDIR)) return Status{};
  return file.and_then([](const Fd& opened) { return licol::examine(opened.get()); });
}

Result<Zones> Zones::inspect(const JailRoot& root, const View& view) {
  Fd own_descriptors = TRY(open_at(AT_FDCWD, "/proc/self/fd", O_PATH | O_DIRECTORY));
  Zones zones(root, std::move(own_descriptors));
  for (const Mount& mount : view.mounts) {
    if (mount.kind == MountKind::link || mount.kind == MountKind::text) continue;
    const Zone zone = zones.by_path_[mount.path] = zone_of(mount, view);
    if (zone == Zone::closed) continue;
    // One that a mask hides is out of the jail's reach too.
    if (const auto top = root.examine(mount.path); top && top->exists())
      zones.by_mount_[top->mount] = {zone, mount.path};
  }
  return zones;
}

Zone Zones::zone_at(std::string path) const {
  for (; path.size() > 1 && path.starts_with('/'); path = parent_of(path)) {
    if (const auto found = by_path_.find(path); found != by_path_.end()) return found->second;
  }
  return Zone::closed;
}

bool Zones::has_mount_below(const std::string& folder) const {
  const auto next = by_path_.lower_bound(folder + '/');
  return next != by_path_.end() && is_within(next->first, folder);
}

Result<std::string> Zones::path_of(const Fd& file) const {
  return read_link(own_descriptors_.get(), std::to_string(file.get()));
}

Fd Zones::reopen_to_read(const Fd& file) const {
  return Fd(
      openat(own_descriptors_.get(), std::to_string(file.get()).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

Result<Location> Zones::locate(const Fd& file, const Status& status) const {
  const auto mount = by_mount_.find(status.mount);
  const bool is_known = mount != by_mount_.end();
  if (is_known && mount->second.zone != Zone::guarded) return Location{mount->second.zone};

  std::string path = TRY(path_of(file));
  if (is_known && is_within(path, mount->second.path) && !path.ends_with(" (deleted)"))
    return Location{Zone::guarded, std::move(path)};
  // It may be the host's own, or have lost its name. Then the name counts only if it leads back here.
  const bool leads_back =
      path.starts_with('/') && root_->examine(path).value_or(Status{}).inode == status.inode;
  if (leads_back) return Location{zone_at(path), path};
  return Location{is_known ? Zone::guarded : Zone::closed};
}

}  // namespace licol::sandbox
