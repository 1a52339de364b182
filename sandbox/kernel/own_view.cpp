#include "sandbox/kernel/own_view.h"

#include <sched.h>
#include <sys/syscall.h>

#include "sandbox/kernel/mounts.h"
#include "sandbox/os/files.h"
#include "sandbox/os/process.h"
#include "sandbox/os/text.h"

namespace licol::sandbox {
namespace {

using Kind = Shown::Kind;

// Mounts that are attached nowhere yet.
Result<std::map<std::string, Fd>> copy_from_host(const OwnView& view) {
  std::map<std::string, Fd> copies;
  for (const auto& [path, shown] : view) {
    const auto source = shown.kind == Kind::link ? fail("none") : open_without_links(AT_FDCWD, path, O_PATH);
    if (!source) continue;
    const std::uint64_t attributes = shown.kind == Kind::writable ? kMountWritable
                                     : shown.kind == Kind::device ? kMountDevice
                                                                  : kMountReadOnly;
    Fd copy =
        TRY(shown.kind == Kind::empty ? new_filesystem("tmpfs", {{"mode", "0700"}}, kMountWritable, path)
                                      : copy_mounts(*source, attributes, path));
    copies.emplace(path, std::move(copy));
  }
  return copies;
}

// A name can be missing only in the root or in an empty folder, as the host has it.
Result<Fd> make_place(const Fd& root, const std::string& path, bool is_folder) {
  auto found = open_without_links(root.get(), '.' + path, O_PATH);
  if (!failed_with(found, ENOENT)) return found;
  const Fd parent = TRY(make_place(root, parent_of(path), true));
  const std::string name = name_of(path);
  TRY(sys(
      is_folder ? mkdirat(parent.get(), name.c_str(), 0700) : mknodat(parent.get(), name.c_str(), S_IFREG, 0),
      "make a place for {}", path));
  return open_at(parent.get(), name, O_PATH | O_NOFOLLOW);
}

Result<> place_all(const Fd& root, const OwnView& view, const std::map<std::string, Fd>& copies) {
  const mode_t users_mask = umask(0);
  const auto place = [&](const std::string& path, const Shown& shown) -> Result<> {
    if (shown.kind == Kind::link) {
      const Fd parent = TRY(make_place(root, parent_of(path), true));
      std::ignore =
          symlinkat(shown.target.c_str(), parent.get(), name_of(path).c_str());  // The host's may show there.
    } else if (copies.contains(path)) {
      const struct stat status = TRY(status_of(copies.at(path).get()));
      const Fd target = TRY(make_place(root, path, S_ISDIR(status.st_mode)));
      TRY(attach(copies.at(path), target, path));
    }
    return {};
  };
  Result<> placed;
  for (const auto& [path, shown] : view) {
    if (placed && path != "/") placed = place(path, shown);
  }
  umask(users_mask);
  return placed;
}

Result<> set_read_only(const Fd& root, bool is_read_only) {
  mount_attr change{};
  (is_read_only ? change.attr_set : change.attr_clr) = MOUNT_ATTR_RDONLY;
  TRY(sys(mount_setattr(root.get(), "", AT_EMPTY_PATH, &change, sizeof change), "restrict licol's own root"));
  return {};
}

struct OpenFolder {
  int fd = -1;
  std::string path;
};

Result<std::vector<OpenFolder>> list_open_folders() {
  std::vector<OpenFolder> folders;
  const Fd listed = TRY(open_at(AT_FDCWD, "/proc/self/fd", O_RDONLY | O_DIRECTORY));
  const std::vector<FolderEntry> entries = TRY(list_folder(listed.get()));
  for (const FolderEntry& entry : entries) {
    const int fd = parse_number<int>(entry.name).value_or(-1);
    struct stat status {};
    if (fd <= STDERR_FILENO || fd == listed.get() || fstat(fd, &status) != 0) continue;
    if ((fcntl(fd, F_GETFD) & FD_CLOEXEC) == 0) {
      close(fd);
    } else if (S_ISDIR(status.st_mode)) {
      folders.push_back({fd, read_link(listed.get(), entry.name).value_or("")});
    }
  }
  return folders;
}

// Its owner still closes that number. Any lock on it stays with the twin's copy.
Result<> open_anew(const OpenFolder& folder) {
  const struct stat before = TRY(status_of(folder.fd));
  auto again = open_without_links(AT_FDCWD, folder.path, fcntl(folder.fd, F_GETFL) & O_PATH);
  const auto after = again.and_then([](const Fd& found) { return status_of(found.get()); });
  if (!after || !same_file(before, *after)) again = open_at(AT_FDCWD, "/dev/null", O_PATH);
  const Fd replacement = TRY(std::move(again));
  TRY(sys(dup3(replacement.get(), folder.fd, O_CLOEXEC), "let go of {}", folder.path));
  return {};
}

// A process with threads cannot enter a user namespace.
Result<> in_child(const std::function<Result<>()>& change) {
  const pid_t child = TRY(sys(fork(), "make a process to change licol's own view"));
  if (child == 0) {
    const Result<> outcome = change();
    _exit(outcome ? 0 : outcome.error().code != 0 ? outcome.error().code : EIO);
  }
  const int status = TRY(wait_for({child, hold_process(child)}));
  return status == 0 ? Result<>{} : fail_with(status < 128 ? status : EIO, "change licol's own view");
}

}  // namespace

Result<> enter_own_view(const OwnView& view) {
  const std::vector<OpenFolder> folders = TRY(list_open_folders());
  std::map<std::string, Fd> copies = TRY(copy_from_host(view));
  const bool shows_all = copies.contains("/");
  const Fd root =
      TRY(shows_all ? std::move(copies.at("/"))
                    : new_filesystem("tmpfs", {{"mode", "0700"}}, kMountWritable, "licol's own root"));
  const Fd host_root = TRY(open_at(AT_FDCWD, "/", O_PATH));
  TRY(attach(root, host_root, "licol's own root"));
  TRY(place_all(root, view, copies));
  if (!shows_all) TRY(set_read_only(root, true));
  TRY(sys(fchdir(root.get()), "enter licol's own root"));
  TRY(sys(syscall(SYS_pivot_root, ".", "."), "switch to licol's own root"));
  TRY(sys(umount2(".", MNT_DETACH), "detach the host's root"));
  const Fd top = TRY(open_at(AT_FDCWD, "/..", O_PATH));
  const struct stat found = TRY(status_of(top.get()));
  const struct stat wanted = TRY(status_of(root.get()));
  if (!same_file(found, wanted)) return fail("switching to licol's own root did not take effect");
  for (const OpenFolder& folder : folders) TRY(open_anew(folder));
  return {};
}

Result<> add_to_own_view(const OwnView& added, const Fd& user_namespace, const Fd& mount_namespace) {
  const auto add = [&]() -> Result<> {
    TRY(sys(setns(user_namespace.get(), CLONE_NEWUSER), "enter the run's user namespace"));
    TRY(sys(unshare(CLONE_NEWNS), "copy the host's mounts"));
    const std::map<std::string, Fd> copies = TRY(copy_from_host(added));
    TRY(sys(setns(mount_namespace.get(), CLONE_NEWNS), "enter licol's own view"));
    const Fd root = TRY(open_at(AT_FDCWD, "/", O_PATH));
    const bool was_read_only = access("/", W_OK) != 0 && errno == EROFS && set_read_only(root, false);
    TRY(place_all(root, added, copies));
    return was_read_only ? set_read_only(root, true) : Result<>{};
  };
  return in_child(add);
}

Result<> remove_from_own_view(const std::vector<std::string>& paths, const Fd& user_namespace,
                              const Fd& mount_namespace) {
  return in_child([&]() -> Result<> {
    TRY(sys(setns(user_namespace.get(), CLONE_NEWUSER), "enter the run's user namespace"));
    TRY(sys(setns(mount_namespace.get(), CLONE_NEWNS), "enter licol's own view"));
    for (const std::string& path : paths) {
      // One that the host lacked was never mounted.
      if (umount2(path.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) != 0 && errno != ENOENT && errno != EINVAL)
        return fail_with(errno, "hide {}", path);
    }
    return {};
  });
}

}  // namespace licol::sandbox
