#include "sandbox/broker/path_resolver.h"

#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/vfs.h>

#include <climits>

#include "sandbox/broker/syscall.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol::sandbox {
namespace {

constexpr int kMaxLinks = 40;  // The kernel's own limit.

bool is_in_proc(const Fd& folder) {
  struct statfs filesystem {};
  return fstatfs(folder.get(), &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC;
}

std::optional<int> own_descriptor_in(std::string_view path) {
  constexpr std::string_view kPrefix = "/proc/self/fd/";
  if (!path.starts_with(kPrefix) || contains(path, '-')) return std::nullopt;
  return parse_number<int>(path.substr(kPrefix.size()));
}

}  // namespace

Result<ResolvedName> PathResolver::find(int folder, std::string_view path, LastComponent last) {
  if (path.empty()) return answer(ENOENT);
  if ((resolve_ & (RESOLVE_BENEATH | RESOLVE_IN_ROOT)) != 0) scope_ = TRY(caller_.descriptor(folder));
  Fd start = TRY(path.starts_with('/') ? Fd() : caller_.descriptor(folder));
  if ((resolve_ & RESOLVE_NO_XDEV) != 0) {
    const Status status = TRY(examine((start ? start : top()).get()));
    mount_ = status.mount;
  }
  return find_from(std::move(start), path, last);
}

Result<> PathResolver::check_mount(int folder, const std::string& name) const {
  if (mount_ == 0) return {};
  const Status status = TRY(examine(folder, name));
  if (status.exists() && status.mount != mount_) return answer(EXDEV);
  return {};
}

Result<ResolvedName> PathResolver::find_from(Fd folder, std::string_view path, LastComponent last) {
  // Not through /proc, which hides the descriptors of a process that is not dumpable.
  if (const auto number = own_descriptor_in(path); number && last != LastComponent::keep && resolve_ == 0) {
    auto object = caller_.descriptor(*number);
    if (!object) return answer(ENOENT);
    return ResolvedName{.object = std::move(*object)};
  }
  if (path.starts_with('/')) {
    if ((resolve_ & RESOLVE_BENEATH) != 0) return answer(EXDEV);
    folder = TRY(Fd::adopt(fcntl(top().get(), F_DUPFD_CLOEXEC, 0), "hold the jail's root"));
    TRY(check_mount(folder.get(), ""));
    path.remove_prefix(std::min(path.find_first_not_of('/'), path.size()));
  }
  const bool slash = path.ends_with('/');
  path = path.substr(0, path.find_last_not_of('/') + 1);
  const std::size_t name_start = path.rfind('/') + 1;
  if (name_start > 0) folder = TRY(enter(std::move(folder), path.substr(0, name_start)));
  ResolvedName found{std::move(folder), path.empty() ? "." : std::string(path.substr(name_start)), slash};
  if (!found.is_dots()) TRY(check_mount(found.folder.get(), found.name));
  if (last == LastComponent::keep || found.is_dots() || (slash && last == LastComponent::create))
    return found;
  return follow(std::move(found), last);
}

Result<Fd> PathResolver::enter(Fd folder, std::string_view path) {
  if (!contains(path, "../") && mount_ == 0) {
    auto entered = open_without_links(folder.get(), std::string(path), O_PATH | O_DIRECTORY);
    if (!failed_with(entered, ELOOP)) return entered;
  }
  straight_ = false;
  for (const std::string_view name : split(path, "/")) {
    ResolvedName step = TRY(find_from(std::move(folder), name, LastComponent::follow));
    step.slash = true;
    folder = TRY(open_found(std::move(step)));
  }
  return folder;
}

Result<ResolvedName> PathResolver::follow(ResolvedName found, LastComponent last) {
  std::string target;
  if ((found.name == "self" || found.name == "thread-self") && is_in_proc(found.folder)) {
    target = TRY(caller_.status_field("NStgid"));
    if (found.name != "self") {
      const std::string thread = TRY(caller_.status_field("NSpid"));
      target += "/task/" + thread;
    }
  } else {
    std::array<char, PATH_MAX> block;
    const ssize_t size = readlinkat(found.folder.get(), found.name.c_str(), block.data(), block.size());
    if (size < 0) return found;
    target.assign(block.data(), static_cast<std::size_t>(size));
    // These lead to a file and not to a path. Wherever that is, its zone decides what happens to it.
    if (is_in_proc(found.folder) && !target.starts_with("self/")) {
      if ((resolve_ & (RESOLVE_NO_MAGICLINKS | RESOLVE_NO_SYMLINKS)) != 0) return answer(ELOOP);
      if (scope_ || mount_ != 0) return answer(EXDEV);
      Fd object = TRY(open_at(found.folder.get(), found.name, O_PATH));
      return ResolvedName{.slash = found.slash, .object = std::move(object)};
    }
  }
  straight_ = false;
  if (++links_ > kMaxLinks || (resolve_ & RESOLVE_NO_SYMLINKS) != 0) return answer(ELOOP);
  ResolvedName next = TRY(find_from(std::move(found.folder), target, last));
  next.slash = next.slash || found.slash;
  return next;
}

Result<Fd> PathResolver::open_found(ResolvedName found) const {
  if (found.object) {
    if (found.slash) return open_at(found.object.get(), ".", O_PATH);
    return std::move(found.object);
  }
  if (found.name == "..") {
    const Status here = TRY(examine(found.folder.get()));
    const Status highest = TRY(examine(top().get()));
    const bool is_at_top = here.mount == highest.mount && here.inode == highest.inode;
    if (is_at_top && (resolve_ & RESOLVE_BENEATH) != 0) return answer(EXDEV);
    if (is_at_top) return std::move(found.folder);
    TRY(check_mount(found.folder.get(), found.name));
  }
  return open_at(found.folder.get(), found.name, O_PATH | O_NOFOLLOW | (found.slash ? O_DIRECTORY : 0));
}

Result<Fd> PathResolver::open(int folder, std::string_view path, LastComponent last) {
  if (path.empty()) return caller_.descriptor(folder);
  ResolvedName found = TRY(find(folder, path, path.ends_with('/') ? LastComponent::follow : last));
  return open_found(std::move(found));
}

}  // namespace licol::sandbox
