#include "sandbox/kernel/mounts.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

namespace licol::sandbox {
namespace {

Result<> set_attributes(const Fd& mount, std::uint64_t attributes, unsigned flags, const std::string& name) {
  // Private, or what the host mounts later would appear inside without these attributes.
  mount_attr change{.attr_set = attributes, .propagation = MS_PRIVATE};
  TRY(sys(mount_setattr(mount.get(), "", AT_EMPTY_PATH | flags, &change, sizeof change), "restrict {}",
          name));
  struct statfs state {};
  TRY(sys(fstatfs(mount.get(), &state), "examine {}", name));
  const long expected = ST_NOSUID | ((attributes & MOUNT_ATTR_RDONLY) != 0 ? ST_RDONLY : 0) |
                        ((attributes & MOUNT_ATTR_NOEXEC) != 0 ? ST_NOEXEC : 0);
  if ((state.f_flags & expected) != expected) return fail("restricting {} did not take effect", name);
  return {};
}

}  // namespace

Result<Fd> new_filesystem(const char* type, std::initializer_list<MountOption> options,
                          std::uint64_t attributes, const std::string& name) {
  const Fd context = TRY(Fd::adopt(fsopen(type, FSOPEN_CLOEXEC), "mount {}", name));
  for (const auto& [key, value] : options) {
    TRY(sys(
        fsconfig(context.get(), value != nullptr ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG, key, value, 0),
        "mount {} with {}", name, key));
  }
  TRY(sys(fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), "mount {}", name));
  return Fd::adopt(fsmount(context.get(), FSMOUNT_CLOEXEC, static_cast<unsigned>(attributes)), "mount {}",
                   name);
}

Result<Fd> copy_mounts(const Fd& source, std::uint64_t attributes, const std::string& name) {
  Fd copy = TRY(Fd::adopt(
      open_tree(source.get(), "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE),
      "mount {}", name));
  TRY(set_attributes(copy, attributes, AT_RECURSIVE, name));
  return copy;
}

Result<> attach(const Fd& mount, const Fd& target, const std::string& name) {
  TRY(sys(move_mount(mount.get(), "", target.get(), "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH),
          "mount {}", name));
  return {};
}

Result<> restrict_mount(const Fd& mount, std::uint64_t attributes, const std::string& name) {
  return set_attributes(mount, attributes, 0, name);
}

}  // namespace licol::sandbox
