#include "supervisor/view/scratch_reset.h"

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/view/home.h"

namespace licol::view {
namespace {

constexpr int kDeepestScratchFolder = 200;

// It enters no other mount, wherever the jail has moved one. The folders above one stay.
Result<> empty_folder(const Fd& place, std::uint64_t mount, int depth) {
  if (depth > kDeepestScratchFolder)
    return fail("the checks have left folders more than {} deep", kDeepestScratchFolder);
  TRY(sys(chmod(proc_path(place.get()).c_str(), depth == 0 ? 01777 : 0755),
          "unlock what the checks have left"));
  const Fd folder = TRY(open_at(place.get(), ".", O_RDONLY | O_DIRECTORY));
  const std::vector<FolderEntry> entries = TRY(list_folder(folder.get()));
  for (const FolderEntry& entry : entries) {
    const Fd inner = TRY(open_at(folder.get(), entry.name, O_PATH | O_NOFOLLOW));
    const Status status = TRY(examine(inner.get()));
    if (status.mount != mount) continue;
    const bool is_folder = status.type() == S_IFDIR;
    if (is_folder) TRY(empty_folder(inner, mount, depth + 1));
    if (unlinkat(folder.get(), entry.name.c_str(), is_folder ? AT_REMOVEDIR : 0) != 0 && errno != ENOTEMPTY)
      return fail_with(errno, "remove {}, which the checks have left", entry.name);
  }
  return {};
}

}  // namespace

Result<Scratch> Scratch::hold(const sandbox::JailRoot& root, const std::vector<Mount>& mounts) {
  Scratch scratch;
  for (const Mount& mount : mounts) {
    if (mount.kind == MountKind::link || mount.kind == MountKind::text) {
      std::string above = parent_of(mount.path);
      while (above != "/" && !scratch.folders_.contains(above)) above = parent_of(above);
      scratch.folders_[above].contents.push_back(mount);
      continue;
    }
    Fd top = TRY(mount.kind == MountKind::scratch ? root.open(mount.path, O_PATH | O_DIRECTORY) : Fd());
    scratch.folders_[mount.path].top = std::move(top);
  }
  return scratch;
}

Result<> Scratch::renew() const {
  for (const auto& [path, folder] : folders_) {
    if (!folder.top) continue;
    const Status status = TRY(examine(folder.top.get()));
    TRY(empty_folder(folder.top, status.mount, 0));
    for (const Mount& mount : folder.contents) {
      const std::string relative = relative_to(mount.path, path);
      TRY(mount.kind == MountKind::link ? force_link(folder.top, relative, mount.source)
                                        : force_file(folder.top, relative, mount.source));
    }
  }
  return {};
}

}  // namespace licol::view
