#include "sandbox/os/copy.h"

#include <linux/fs.h>
#include <linux/limits.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>

#include <array>
#include <cstdio>

#include "sandbox/os/files.h"
#include "sandbox/os/host_files.h"
#include "sandbox/os/status.h"
#include "sandbox/os/text.h"

namespace licol {
namespace {

Result<> copy_range(const Fd& from, const Fd& to, off_t start, off_t end) {
  TRY(sys(lseek(to.get(), start, SEEK_SET), "copy a file"));
  while (start < end) {
    const auto left = static_cast<std::size_t>(end - start);
    const ssize_t sent =
        TRY(sys(TEMP_FAILURE_RETRY(sendfile(to.get(), from.get(), &start, left)), "copy a file"));
    if (sent == 0) break;
  }
  return {};
}

}  // namespace

Result<> copy_contents(const Fd& from, const Fd& to) {
  if (ioctl(to.get(), FICLONE, from.get()) == 0) return {};
  const off_t size = TRY(sys(lseek(from.get(), 0, SEEK_END), "copy a file"));
  for (off_t end = 0; end < size;) {
    const off_t start = lseek(from.get(), end, SEEK_DATA);
    if (start < 0 && errno == ENXIO) break;
    TRY(sys(start, "copy a file"));
    end = TRY(sys(lseek(from.get(), start, SEEK_HOLE), "copy a file"));
    TRY(copy_range(from, to, start, end));
  }
  TRY(sys(ftruncate(to.get(), size), "copy a file"));
  return {};
}

constexpr std::string_view kPassing = ".licol-";

std::string passing_name() {
  return fmt::format("{}{:016x}", kPassing, wall_clock_now());
}

bool is_passing_name(std::string_view name) {
  return name.size() == passing_name().size() && name.starts_with(kPassing) &&
         parse_number<std::uint64_t>(name.substr(kPassing.size()), 16);
}

Xattrs read_xattrs(const Fd& file) {
  // Most files have none. The way through /proc is slower, but also works for an O_PATH descriptor.
  if (flistxattr(file.get(), nullptr, 0) == 0) return {};
  const std::string path = proc_path(file.get());
  if (listxattr(path.c_str(), nullptr, 0) <= 0) return {};
  std::string names(XATTR_LIST_MAX, '\0');
  names.resize(
      static_cast<std::size_t>(std::max<ssize_t>(listxattr(path.c_str(), names.data(), names.size()), 0)));
  // An access list names users and groups.
  if (host_files != nullptr && contains(names, "system.posix_acl_"))
    return host_files->read_xattrs(file.get());
  Xattrs found;
  for (const std::string_view listed : split(names, {"\0", 1})) {
    if (!listed.starts_with("user.") && !listed.starts_with("system.posix_acl_")) continue;
    const std::string name(listed);
    std::array<char, XATTR_SIZE_MAX> value;
    const ssize_t size = getxattr(path.c_str(), name.c_str(), value.data(), value.size());
    if (size >= 0) found[name].assign(value.data(), static_cast<std::size_t>(size));
  }
  return found;
}

void write_xattrs(const Fd& file, const Xattrs& wanted) {
  if (host_files != nullptr && !wanted.empty() && wanted.begin()->first.starts_with("system."))
    return host_files->write_xattrs(file.get(), wanted);
  const std::string path = proc_path(file.get());
  for (const auto& [name, value] : read_xattrs(file)) {
    if (!wanted.contains(name)) removexattr(path.c_str(), name.c_str());
  }
  for (const auto& [name, value] : wanted)
    setxattr(path.c_str(), name.c_str(), value.data(), value.size(), 0);
}

Result<> replace_file(int folder, const std::string& name, mode_t mode,
                      const std::function<Result<>(const Fd&)>& fill) {
  const std::string passing = passing_name();
  // Nameless until it is whole, so that a kill leaves nothing behind. NFS has no such files.
  auto file = open_at(folder, ".", O_TMPFILE | O_WRONLY, 0600);
  const bool is_nameless = !failed_with(file, EOPNOTSUPP);
  if (!is_nameless) file = open_at(folder, passing, O_WRONLY | O_CREAT | O_EXCL, 0600);
  auto replaced = file.and_then([&](const Fd& made) -> Result<> {
    TRY(fill(made));
    TRY(sys(fchmod(made.get(), mode), "set the mode of {}", name));
    const auto link_as = [&](const std::string& added) {
      return linkat(AT_FDCWD, proc_path(made.get()).c_str(), folder, added.c_str(), AT_SYMLINK_FOLLOW);
    };
    if (is_nameless && link_as(name) == 0) return {};
    if (is_nameless) TRY(sys(link_as(passing), "replace {}", name));
    TRY(sys(renameat(folder, passing.c_str(), folder, name.c_str()), "replace {}", name));
    return {};
  });
  if (file && !replaced) unlinkat(folder, passing.c_str(), 0);
  return replaced;
}

Result<> replace_file(int folder, const std::string& name, mode_t mode, std::string_view text) {
  return replace_file(folder, name, mode, [&](const Fd& file) { return write_all(file.get(), text); });
}

}  // namespace licol
