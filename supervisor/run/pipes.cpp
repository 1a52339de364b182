#include "supervisor/run/pipes.h"

#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "sandbox/os/files.h"
#include "sandbox/os/status.h"
#include "sandbox/os/thread.h"
#include "supervisor/host/streams.h"
#include "supervisor/run/terminal.h"

namespace licol {
namespace {

constexpr std::size_t kPipeBlockBytes = 65536;
constexpr ssize_t kBulkBytes = 1 << 20;
constexpr int kTailPatienceMs = 200;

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

std::thread OutputRelay::start(Fd inner, int stream) {
  const std::scoped_lock lock(mutex_);
  pipes_.insert(inner.get());
  // Ending closes the inner pipe, so the jail gets SIGPIPE when the host's reader has gone.
  return quiet_thread([this, pipe = std::move(inner), stream] {
    relay(pipe, stream);
    const std::scoped_lock leaving(mutex_);
    pipes_.erase(pipe.get());
  });
}

void OutputRelay::relay(const Fd& inner, int stream) {
  std::array<char, kPipeBlockBytes> block;
  while (wait_for_input(inner.get(), stream)) {
    std::unique_lock lock(mutex_);
    const ssize_t size = read(inner.get(), block.data(), block.size());
    if (size <= 0) return;
    const std::string_view bytes(block.data(), static_cast<std::size_t>(size));
    tail_.add(bytes);
    lock.unlock();
    Terminal::is_screen_held().wait(true);
    if (!write_out(stream, bytes)) return;
  }
}

std::string OutputRelay::take_tail() {
  const auto is_unread = [](int pipe) {
    int unread = 0;
    return ioctl(pipe, FIONREAD, &unread) == 0 && unread > 0;
  };
  std::unique_lock lock(mutex_);
  for (int waited = 0; waited < kTailPatienceMs && std::ranges::any_of(pipes_, is_unread); ++waited) {
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    lock.lock();
  }
  return tail_.take();
}

std::optional<std::string> Pipes::take_tail() {
  return relays_output_ ? std::optional(output_.take_tail()) : std::nullopt;
}

Result<std::array<int, 3>> Pipes::open(bool sees_all) {
  std::array<int, 3> given{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
  Inode output;
  for (int& end : given) {
    const int stream = end;
    const Status status = TRY(examine(stream));
    // With the file itself, the jail could also read and replace what it should only add to.
    const bool appends =
        stream != STDIN_FILENO && status.type() == S_IFREG && (fcntl(stream, F_GETFL) & O_APPEND) != 0;
    const bool is_seen = sees_all && stream != STDIN_FILENO && isatty(stream) != 1;
    if (status.type() != S_IFIFO && !appends && !is_seen) continue;
    relays_output_ = stream != STDIN_FILENO;
    if (stream != STDIN_FILENO && std::exchange(output, status.inode) == status.inode) {
      end = given[STDOUT_FILENO];  // One pipe keeps the two in order.
      continue;
    }
    Pipe pipe = TRY(make_pipe());
    const bool is_input = stream == STDIN_FILENO;
    end = jails_ends_.emplace_back(std::move(is_input ? pipe.reader : pipe.writer)).get();
    relays_.push_back(is_input ? quiet_thread(relay_input, std::move(pipe.writer))
                               : output_.start(std::move(pipe.reader), stream));
  }
  return given;
}

void Pipes::drain() {
  close_jails_ends();
  for (std::thread& relay : relays_) relay.join();
  relays_.clear();
}

}  // namespace licol
