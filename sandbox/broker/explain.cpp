#include "sandbox/broker/explain.h"

#include <linux/magic.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "sandbox/os/files.h"
#include "sandbox/os/sockets.h"

namespace licol::sandbox {
namespace {

bool is_in_filesystem(const Fd& file, long type) {
  struct statfs filesystem {};
  return fstatfs(file.get(), &filesystem) != 0 || filesystem.f_type == type;
}

// Node gives its children these in place of pipes.
bool is_local_stream(const Fd& socket) {
  return socket_option(socket, SO_DOMAIN) == AF_UNIX && socket_option(socket, SO_TYPE) == SOCK_STREAM;
}

// `stream` is a copy of the jail's own descriptor, and nothing is written that the jail could not have
// written there itself.
void write_to_stream(const Fd& stream, std::string_view text) {
  const int flags = fcntl(stream.get(), F_GETFL);
  const auto status = status_of(stream.get());
  if (!status || flags < 0 || ((flags & O_ACCMODE) != O_WRONLY && (flags & O_ACCMODE) != O_RDWR)) return;
  const mode_t mode = status->st_mode;
  if (S_ISSOCK(mode) && is_local_stream(stream)) {
    send(stream.get(), text.data(), text.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  } else if (S_ISREG(mode) && !is_in_filesystem(stream, PROC_SUPER_MAGIC)) {  // There it matters who writes.
    std::ignore = write_all(stream.get(), text);
  } else if (S_ISFIFO(mode) || (S_ISCHR(mode) && major(status->st_rdev) == UNIX98_PTY_SLAVE_MAJOR)) {
    // Opened anew, as the jail shares the flags of its own descriptor.
    if (const auto own = open_at(AT_FDCWD, proc_path(stream.get()), O_WRONLY | O_NONBLOCK | O_NOCTTY))
      std::ignore = write_all(own->get(), text);
  }
}

}  // namespace

void explain_to(const Fd& process, std::string_view text) {
  if (const Fd stream{static_cast<int>(syscall(SYS_pidfd_getfd, process.get(), STDERR_FILENO, 0))})
    write_to_stream(stream, text);
}

void explain_to(Caller& caller, std::string_view text) {
  if (const auto stream = caller.descriptor(STDERR_FILENO)) write_to_stream(*stream, text);
}

}  // namespace licol::sandbox
