#include "supervisor/view/overlays.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/view/stand_in_files.h"

namespace licol::view {
namespace {

// Through the overlay, a jail can neither set nor remove these.
constexpr const char* kOpaque = "user.overlay.opaque";
constexpr const char* kOrigin = "user.overlay.origin";

Result<Fd> open_in_upper(const sandbox::Mount& overlay, const std::string& path) {
  return open_without_links(AT_FDCWD, join(overlay.layers.upper, relative_to(path, overlay.path)),
                            O_PATH | O_NOFOLLOW);
}

}  // namespace

Result<> make_whiteout(const std::string& path) {
  TRY(sys(mknod(path.c_str(), S_IFCHR, 0), "make the whiteout {}", path));
  return {};
}

bool is_opaque(const Fd& folder) {
  char value = 0;
  return getxattr(proc_path(folder.get()).c_str(), kOpaque, &value, 1) == 1 && value == 'y';
}

Result<> make_opaque(const std::string& folder) {
  TRY(sys(setxattr(folder.c_str(), kOpaque, "y", 1, 0), "set an extended attribute on {}", folder));
  return {};
}

bool may_be_copied_up(const Fd& file) {
  // Unlike reading an attribute, listing them takes no right.
  std::string names(XATTR_LIST_MAX, '\0');
  const ssize_t size = listxattr(proc_path(file.get()).c_str(), names.data(), names.size());
  return size < 0 || contains(split({names.data(), static_cast<std::size_t>(size)}, {"\0", 1}), kOrigin);
}

bool hides(const std::string& upper, const std::string& relative) {
  auto entry = open_without_links(AT_FDCWD, upper, O_PATH);
  for (const std::string_view name : split(relative, "/")) {
    if (entry) entry = open_at(entry->get(), std::string(name), O_PATH | O_NOFOLLOW);
    if (!entry) return false;
    if (examine(entry->get()).value_or(Status{}).type() != S_IFDIR || is_opaque(*entry)) return true;
  }
  return false;
}

bool is_jails_own(const sandbox::Mount& overlay, const std::string& path, const Status& status) {
  const auto file = open_in_upper(overlay, path);
  return file && examine(file->get()).value_or(Status{}).inode.number == status.inode.number &&
         !may_be_copied_up(*file) && !status_on_host(path).exists();
}

void forget_origin(const sandbox::Mount& overlay, const std::string& path) {
  const auto file = open_in_upper(overlay, path);
  const Status status = file ? examine(file->get()).value_or(Status{}) : Status{};
  if (status.type() != S_IFREG) return;
  const std::string itself = proc_path(file->get());
  chmod(itself.c_str(), status.permissions() | S_IWUSR);
  removexattr(itself.c_str(), kOrigin);
  chmod(itself.c_str(), status.permissions());
}

}  // namespace licol::view
