#include "sandbox/os/unlock.h"

#include <climits>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol {

Result<Unlocked> Unlocked::open(int folder, const std::string& name, mode_t rights) {
  Fd file = TRY(open_at(folder, name, O_PATH | O_NOFOLLOW));
  const Status status = TRY(examine(file.get()));
  const bool is_unlocked = (status.mode & rights) != rights && status.user == geteuid() &&
                           chmod(proc_path(file.get()).c_str(), status.permissions() | rights) == 0;
  Unlocked opened(std::move(file));
  if (is_unlocked) opened.locked_mode_ = status.permissions();
  return opened;
}

Unlocked::~Unlocked() {
  if (file_ && locked_mode_) chmod(proc_path(file_.get()).c_str(), *locked_mode_);
}

Result<Fd> open_to_read(int folder, const std::string& name) {
  constexpr int kFlags = O_RDONLY | O_NONBLOCK | O_NOCTTY;
  auto file = open_at(folder, name, kFlags | O_NOFOLLOW);
  if (failed_with(file, EACCES)) {
    const Unlocked unlocked = TRY(Unlocked::open(folder, name, S_IRUSR));
    file = open_at(AT_FDCWD, proc_path(unlocked.fd().get()), kFlags);
  }
  if (!file) return fail_with(file.error().code, "read {}", name);
  const Status status = TRY(examine(file->get()));
  if (status.type() != S_IFREG) return fail_with(EINVAL, "read {}", name);
  return file;
}

Result<> walk_below(int folder, const std::string& name, const std::string& path, const Visit& visit) {
  if (path.size() >= PATH_MAX) return fail_with(ENAMETOOLONG, "list {}", name);
  const Unlocked unlocked = TRY(Unlocked::open(folder, name, S_IRUSR | S_IXUSR));
  const Fd listed = TRY(open_at(unlocked.fd().get(), ".", O_RDONLY | O_DIRECTORY));
  const std::vector<FolderEntry> entries = TRY(list_folder(listed.get()));
  for (const FolderEntry& entry : entries) {
    const std::string below = path.empty() ? entry.name : join(path, entry.name);
    const Status status = TRY(examine(listed.get(), entry.name));
    if (status.exists()) TRY(visit(below, status));
    if (status.type() == S_IFDIR) TRY(walk_below(listed.get(), entry.name, below, visit));
  }
  return {};
}

}  // namespace licol
