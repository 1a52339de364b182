#include "sandbox/launcher/open_guard.h"

#include <fcntl.h>

#include "sandbox/launcher/relay.h"
#include "sandbox/os/files.h"
#include "sandbox/os/mount_table.h"
#include "sandbox/os/status.h"
#include "sandbox/os/text.h"

namespace licol::launcher {
namespace {

constexpr std::size_t kMostMarks = 8192;

Result<struct stat> mount_namespace_of(const std::string& process) {
  const Fd file = TRY(open_at(AT_FDCWD, process + "/ns/mnt", O_PATH));
  return status_of(file.get());
}

// Init is not reaped yet, so its number cannot have passed to another process. Once it has left our
// namespace, it lacks the rights to come back.
Result<std::string> private_mount_table(const Child& init) {
  const std::string process = fmt::format("/proc/{}", init.pid);
  const struct stat ours = TRY(mount_namespace_of("/proc/self"));
  const struct stat its = TRY(mount_namespace_of(process));
  if (same_file(ours, its)) return fail("the jail has no mounts of its own to guard");
  return read_file(AT_FDCWD, process + "/mountinfo", kMaxMountTableBytes);
}

}  // namespace

Result<OpenGuard> OpenGuard::start(const Channel& supervisor_link, pid_t supervisor,
                                   std::span<const Child> inits) {
  sandbox::Fanotify group = TRY(sandbox::Fanotify::create());
  Fd relay = TRY(start_relay(group, supervisor_link, supervisor, inits));
  return OpenGuard(std::move(group), std::move(relay));
}

Result<> OpenGuard::mark(std::span<const Fd> mounts, const Child& init) {
  // Each line starts with a mount's id. The rest holds names from the repository, and is not parsed.
  const std::string table = TRY(private_mount_table(init));
  for (const Fd& mount : mounts) {
    if (marked_.size() == kMostMarks) return fail("a run can guard at most {} mounts", kMostMarks);
    const Status status = TRY(examine(mount.get()));
    const std::string start = fmt::format("{} ", status.mount);
    if (!table.starts_with(start) && !contains(table, '\n' + start))
      return fail("only a mount of the jail can be guarded");
    TRY(group_.mark_mount(mount));
    marked_.insert(status.mount);
  }
  return {};
}

Result<> OpenGuard::confirm_marks() const {
  const std::vector<std::uint64_t> found = TRY(group_.marked_mounts());
  if (std::set(found.begin(), found.end()) != marked_)
    return fail("marking the jail's mounts did not take effect");
  return {};
}

}  // namespace licol::launcher
