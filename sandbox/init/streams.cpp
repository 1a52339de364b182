#include "sandbox/init/streams.h"

#include <pty.h>

#include <algorithm>

#include "sandbox/kernel/mounts.h"
#include "sandbox/os/files.h"
#include "sandbox/os/sockets.h"

namespace licol::sandbox {
namespace {

constexpr std::array kStreamNames{"standard input", "standard output", "standard error"};

Result<Fd> mount_read_only(const Fd& file, const struct stat& status) {
  const std::string path = TRY(read_link(AT_FDCWD, proc_path(file.get())));
  const Fd found = TRY(open_without_links(AT_FDCWD, path, O_PATH));
  const struct stat found_status = TRY(status_of(found.get()));
  if (!same_file(status, found_status)) return fail("{} was replaced", path);
  return copy_mounts(found, kMountDevice & ~std::uint64_t{MOUNT_ATTR_NOEXEC}, path);
}

Result<Fd> reopen(const Fd& mount, const Fd& original, int flags) {
  Fd copy = TRY(
      open_at(AT_FDCWD, proc_path(mount.get()), (flags & (O_ACCMODE | O_NONBLOCK | O_APPEND)) | O_NOCTTY));
  lseek(copy.get(), lseek(original.get(), 0, SEEK_CUR), SEEK_SET);  // A device may not seek.
  return copy;
}

}  // namespace

Result<Streams::Stream> Streams::admit_one(Fd host, const char* name, const Landlock& landlock) {
  const struct stat status = TRY(status_of(host.get()));
  const int flags = TRY(sys(fcntl(host.get(), F_GETFL), "examine {}", name));
  if (leads_further(host)) {
    return fail(
        "{} is a folder or a network socket, which would lead out of the jail; pass it through a pipe", name);
  }
  const bool reads = (flags & O_ACCMODE) != O_WRONLY;
  const bool writes = (flags & O_ACCMODE) != O_RDONLY;
  // Landlock takes no rule on pipes, sockets and memory files, and does not judge them.
  for (const auto& [wanted, rights] :
       {std::pair(reads, Rights::read), std::pair(writes, Rights::overwrite)}) {
    if (!wanted) continue;
    const auto allowed = landlock.allow(host.get(), rights);
    if (!allowed && allowed.error().code != EBADFD) return tl::unexpected(allowed.error());
  }

  // Even a read-only descriptor lets its holder change the file's mode and times, unless its mount is
  // read-only.
  const bool is_device = S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode);
  const bool is_input_file = S_ISREG(status.st_mode) && !writes && status.st_nlink > 0;
  if (!is_device && !is_input_file) return Stream{.given = std::move(host)};
  auto mount = mount_read_only(host, status);
  auto copy = mount.and_then([&](const Fd& mounted) { return reopen(mounted, host, flags); });
  if (copy) return Stream{std::move(*copy), std::move(host), std::move(*mount)};
  // sudo hands over files that the user cannot open, and then cannot change either.
  const bool may_change = status.st_uid == geteuid() || access(proc_path(host.get()).c_str(), W_OK) == 0;
  if (!may_change) return Stream{.given = std::move(host)};
  return fail("cannot make {} read-only ({}); pass it through a pipe", name, copy.error().message);
}

Result<Streams> Streams::admit(std::span<Fd> host, const TerminalSpec& terminal, const Landlock& landlock) {
  Streams admitted;
  for (std::size_t index = 0; index < admitted.streams_.size(); ++index) {
    Fd stream = std::move(host[index]);
    if (terminal.streams[index]) continue;
    admitted.streams_[index] = TRY(admit_one(std::move(stream), kStreamNames[index], landlock));
  }
  return admitted;
}

Streams Streams::of_call(std::span<Fd> given, const TerminalSpec& terminal) {
  Streams streams;
  for (std::size_t index = 0; index < streams.streams_.size(); ++index) {
    if (!terminal.streams[index]) streams.streams_[index].given = std::move(given[index]);
  }
  return streams;
}

Result<Fd> Streams::open_terminal(const TerminalSpec& terminal) {
  if (std::ranges::count(terminal.streams, true) == 0) return Fd();
  int master = -1;
  int slave = -1;
  TRY(sys(openpty(&master, &slave, nullptr, &terminal.modes, &terminal.size), "make the jail's terminal"));
  Fd owned_master(master);
  terminal_.reset(slave);
  TRY(sys(ioctl(slave, TIOCSCTTY, 0), "take the jail's terminal"));
  return owned_master;
}

bool Streams::install() const noexcept {
  int number = 0;
  for (const Stream& stream : streams_) {
    if (dup2(stream.given ? stream.given.get() : terminal_.get(), number++) < 0) return false;
  }
  return close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) == 0;
}

void Streams::release_pipes() {
  for (Stream& stream : streams_) {
    if (!stream.original) stream.given.reset();
  }
}

void Streams::hand_back_offsets() const {
  for (const Stream& stream : streams_) {
    if (stream.original) lseek(stream.original.get(), lseek(stream.given.get(), 0, SEEK_CUR), SEEK_SET);
  }
}

}  // namespace licol::sandbox
