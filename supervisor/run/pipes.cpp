#include "supervisor/run/pipes.h"

#include <poll.h>
#include <sys/ioctl.h>

#include "sandbox/os/files.h"
#include "sandbox/os/status.h"
#include "sandbox/os/thread.h"
#include "supervisor/run/terminal.h"

namespace licol {
namespace {

constexpr std::size_t kPipeBlockBytes = 65536;
constexpr ssize_t kBulkBytes = 1 << 20;

short wait_for(int file, short events) {
  pollfd wanted{file, events, 0};
  TEMP_FAILURE_RETRY(poll(&wanted, 1, -1));
  return wanted.revents;
}

// Returns false if nobody reads `to` any more.
bool wait_for_input(int from, int to) {
  std::array<pollfd, 2> ends{{{from, POLLIN, 0}, {to, 0, 0}}};
  TEMP_FAILURE_RETRY(poll(ends.data(), ends.size(), -1));
  return ends[1].revents == 0;
}

// Takes from the host's pipe only what the jail has read, since a `while read` loop wants the rest. A pipe of
// one page has room only when it is empty.
void relay_input(const Fd& inner) {
  const Fd null(::open("/dev/null", O_WRONLY | O_CLOEXEC));
  fcntl(inner.get(), F_SETPIPE_SZ, 1);
  for (ssize_t total = 0; wait_for_input(STDIN_FILENO, inner.get());) {
    const ssize_t offered = tee(STDIN_FILENO, inner.get(), kPipeBlockBytes, SPLICE_F_NONBLOCK);
    if (offered == 0 || (offered < 0 && errno != EAGAIN)) return;
    int unread = 0;
    if ((wait_for(inner.get(), POLLOUT) & POLLERR) != 0) ioctl(inner.get(), FIONREAD, &unread);
    if (offered <= unread) continue;
    splice(STDIN_FILENO, nullptr, null.get(), nullptr, static_cast<std::size_t>(offered - unread),
           SPLICE_F_NONBLOCK);
    // Whoever reads this much wants speed, and not to share the rest.
    if (total < kBulkBytes && (total += offered) >= kBulkBytes)
      fcntl(inner.get(), F_SETPIPE_SZ, 4 * kPipeBlockBytes);
  }
}

}  // namespace

// Ending closes the inner pipe, so the jail gets SIGPIPE when the host's reader has gone.
void relay_output(const Fd& inner, int stream) {
  std::array<char, kPipeBlockBytes> block;
  while (wait_for_input(inner.get(), stream)) {
    const ssize_t size = read(inner.get(), block.data(), block.size());
    if (size <= 0) return;
    Terminal::is_screen_held().wait(true);
    for (ssize_t done = 0; done < size;) {
      const ssize_t written =
          write(stream, &block.at(static_cast<std::size_t>(done)), static_cast<std::size_t>(size - done));
      if (written < 0 && errno != EAGAIN && errno != EINTR) return;
      if (written < 0) wait_for(stream, POLLOUT);
      done += std::max<ssize_t>(written, 0);
    }
  }
}

Result<std::array<int, 3>> Pipes::open() {
  std::array<int, 3> given{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
  Inode output;
  for (int& end : given) {
    const int stream = end;
    const Status status = TRY(examine(stream));
    // With the file itself, the jail could also read and replace what it should only add to.
    const bool appends =
        stream != STDIN_FILENO && status.type() == S_IFREG && (fcntl(stream, F_GETFL) & O_APPEND) != 0;
    if (status.type() != S_IFIFO && !appends) continue;
    if (stream != STDIN_FILENO && std::exchange(output, status.inode) == status.inode) {
      end = given[STDOUT_FILENO];  // One pipe keeps the two in order.
      continue;
    }
    std::array<int, 2> ends{};
    TRY(sys(pipe2(ends.data(), O_CLOEXEC), "make a pipe for the jail"));
    end = jails_ends_.emplace_back(ends[stream == STDIN_FILENO ? 0 : 1]).get();
    relays_.push_back(stream == STDIN_FILENO ? quiet_thread(relay_input, Fd(ends[1]))
                                             : quiet_thread(relay_output, Fd(ends[0]), stream));
  }
  return given;
}

void Pipes::drain() {
  close_jails_ends();
  for (std::thread& relay : relays_) relay.join();
  relays_.clear();
}

}  // namespace licol
