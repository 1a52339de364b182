#include "supervisor/view/layout.h"

#include <algorithm>

#include "policy/syntax/paths.h"
#include "sandbox/os/text.h"

namespace licol::view {

void Layout::put(MountKind kind, const std::string& path, std::string source) {
  mounts_[path] = {kind, path, std::move(source)};
}

void Layout::show(MountKind kind, const std::string& real_path) {
  const Mount* outer = mount_showing(real_path);
  // A mount within a mount of the same kind would only stop files from moving between the two.
  if (outer != nullptr && (outer->kind == kind || kind == MountKind::read_only)) return;
  put(kind, real_path, real_path);
}

void Layout::separate(const std::string& real_path) {
  if (const Mount* outer = mount_showing(real_path)) put(outer->kind, real_path, real_path);
}

void Layout::add_links(const std::vector<Link>& links) {
  for (const Link& link : links) {
    if (!is_within(link.path, "/proc"))
      mounts_.emplace(link.path, Mount{MountKind::link, link.path, link.target});
  }
}

const Mount* Layout::mount_showing(std::string path) const {
  for (; path != "/"; path = parent_of(path)) {
    const auto found = mounts_.find(path);
    if (found == mounts_.end() || found->second.kind == MountKind::link) continue;
    const Mount& mount = found->second;
    return mount.kind != MountKind::text && mount.source == mount.path ? &mount : nullptr;
  }
  return nullptr;
}

const Mount* Layout::mount_over(std::string path) const {
  for (; path != "/"; path = parent_of(path)) {
    const auto found = mounts_.find(path);
    if (found != mounts_.end() && found->second.kind != MountKind::link &&
        found->second.kind != MountKind::text)
      return &found->second;
  }
  return nullptr;
}

std::string Layout::follow(std::string path) const {
  constexpr int kMostLinks = 40;
  for (int links = 0; links < kMostLinks; ++links) {
    const auto link = std::ranges::find_if(mounts_, [&](const auto& mount) {
      return mount.second.kind == MountKind::link && is_within(path, mount.first);
    });
    if (link == mounts_.end()) break;
    path = join(policy::absolute_path(parent_of(link->first), link->second.source),
                relative_to(path, link->first));
  }
  return path;
}

bool Layout::is_writable(const std::string& path) const {
  const Mount* mount = mount_showing(path);
  return mount != nullptr && mount->kind == MountKind::guarded;
}

std::vector<Mount> Layout::mounts() const {
  std::vector<Mount> ordered;
  for (const auto& [path, mount] : mounts_) ordered.push_back(mount);
  return ordered;
}

}  // namespace licol::view
