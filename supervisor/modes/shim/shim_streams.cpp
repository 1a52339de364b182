#include "supervisor/modes/shim/shim_streams.h"

#include <optional>

#include "sandbox/os/files.h"

namespace licol::wrap {
namespace {

constexpr int kMostLastReads = 256;  // A process that the call left behind may write without end.

// Empty if nothing waits, and nothing at the end.
std::optional<std::string> read_some(int stream) {
  std::string block(16384, '\0');
  const ssize_t size = read(stream, block.data(), block.size());
  if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) return std::nullopt;
  block.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  return block;
}

// A server that the call left behind goes on writing. With a negative stream, its output is dropped.
void relay_in_background(const Fd& pipe, int stream) {
  if (fork() != 0) return;
  setsid();
  dup2(pipe.get(), STDIN_FILENO);
  if (stream >= 0) dup2(stream, STDOUT_FILENO);
  close_range(stream >= 0 ? STDERR_FILENO : STDOUT_FILENO, ~0U, 0);
  fcntl(STDIN_FILENO, F_SETFL, 0);
  while (const std::optional<std::string> output = read_some(STDIN_FILENO)) {
    if (stream >= 0 && !write_fully(STDOUT_FILENO, *output)) break;
  }
  _exit(0);
}

}  // namespace

ShimStreams::ShimStreams(ShimRequest& request) {
  for (const int stream : {STDIN_FILENO, STDERR_FILENO, STDOUT_FILENO}) {
    if (isatty(stream) != 1 && errno != EIO) continue;
    request.is_terminal.at(static_cast<std::size_t>(stream)) = 1;
    terminal_ = stream;
  }
  if (terminal_ < 0) return;
  tcgetattr(terminal_, &modes_);
  request.modes = modes_;
  ioctl(terminal_, TIOCGWINSZ, &request.size);
  reads_keys_ = request.is_terminal[STDIN_FILENO] != 0;
  if (!reads_keys_) request.modes.c_oflag &= ~tcflag_t{ONLCR};  // Ours goes on doing that.
}

void ShimStreams::connect_terminal(Fd master) {
  master_ = std::move(master);
  fcntl(master_.get(), F_SETFL, O_NONBLOCK);
  if (!reads_keys_) return;
  termios raw = modes_;
  cfmakeraw(&raw);
  is_raw_ = tcsetattr(terminal_, TCSANOW, &raw) == 0;
}

void ShimStreams::clip(std::vector<Fd> pipes, std::size_t lines) {
  has_line_limit_ = lines != 0;
  for (std::size_t index = 0; index < std::min(pipes.size(), pipes_.size()); ++index) {
    fcntl(pipes[index].get(), F_SETFL, O_NONBLOCK);
    pipes_.at(index) = std::move(pipes[index]);
    clips_.emplace_back(lines == 0 ? SIZE_MAX : lines);
  }
}

void ShimStreams::copy_size() const {
  winsize size{};
  if (master_ && ioctl(terminal_, TIOCGWINSZ, &size) == 0) ioctl(master_.get(), TIOCSWINSZ, &size);
}

void ShimStreams::add_poll_fds(std::vector<pollfd>& watched) const {
  watched.push_back({master_ && reads_keys_ && keys_.empty() ? STDIN_FILENO : -1, POLLIN, 0});
  watched.push_back({master_.get(), static_cast<short>(keys_.empty() ? POLLIN : POLLIN | POLLOUT), 0});
  for (const Fd& pipe : pipes_) watched.push_back({pipe.get(), POLLIN, 0});
}

void ShimStreams::relay(const std::vector<pollfd>& watched) {
  if (watched[0].revents != 0) {
    const std::optional<std::string> keys = read_some(STDIN_FILENO);
    reads_keys_ = keys.has_value();
    keys_ = keys.value_or("");
  }
  if (!keys_.empty())
    keys_.erase(
        0, static_cast<std::size_t>(std::max<ssize_t>(write(master_.get(), keys_.data(), keys_.size()), 0)));
  if ((watched[1].revents & ~POLLOUT) != 0) show_output();
  for (std::size_t index = 0; index < pipes_.size(); ++index) {
    if (watched[2 + index].revents != 0) pass_clipped(index);
  }
}

bool ShimStreams::show_output() {
  const std::optional<std::string> output = read_some(master_.get());
  if (!output) master_.reset();
  tail_.add(output.value_or(""));
  write_fully(terminal_, output.value_or(""));
  return output && !output->empty();
}

bool ShimStreams::pass_clipped(std::size_t index) {
  const std::optional<std::string> output = read_some(pipes_.at(index).get());
  if (!output) pipes_.at(index).reset();
  tail_.add(output.value_or(""));
  // The call then gets SIGPIPE, as it would from the stream itself.
  if (!write_fully(static_cast<int>(index) + STDOUT_FILENO, clips_.at(index).add(output.value_or(""))))
    pipes_.at(index).reset();
  return output && !output->empty();
}

void ShimStreams::finish() {
  for (int reads = 0; master_ && reads < kMostLastReads && show_output(); ++reads) {
  }
  if (is_raw_) tcsetattr(terminal_, TCSADRAIN, &modes_);
  for (std::size_t index = 0; index < clips_.size(); ++index) {
    for (int reads = 0; pipes_.at(index) && reads < kMostLastReads && pass_clipped(index); ++reads) {
    }
    const int stream = static_cast<int>(index) + STDOUT_FILENO;
    write_fully(stream, clips_[index].finish());
    if (pipes_.at(index)) relay_in_background(pipes_.at(index), has_line_limit_ ? -1 : stream);
  }
  master_.reset();
  pipes_ = {};
  clips_.clear();
}

}  // namespace licol::wrap
