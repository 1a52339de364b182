#include "supervisor/console/terminal.h"

#include <fcntl.h>

#include <initializer_list>
#include <thread>

#include "supervisor/host/streams.h"

namespace licol {
namespace {

constexpr std::size_t kBlockBytes = 16384;
// More than the kernel buffers for a terminal, so that a jail that writes without end cannot hold up a drain.
constexpr int kMaxDrainReads = 256;
constexpr std::size_t kMostHeldBytes = 1 << 20;

int first_terminal(const std::array<bool, 3>& is_terminal, std::initializer_list<int> streams) {
  for (const int stream : streams) {
    if (is_terminal.at(static_cast<std::size_t>(stream))) return stream;
  }
  return -1;
}

}  // namespace

Terminal::Terminal(bool may_set_clipboard) : filter_(may_set_clipboard) {
  for (std::size_t stream = 0; stream < spec_.streams.size(); ++stream) {
    // A terminal that has hung up answers EIO, and must not reach the jail either.
    spec_.streams.at(stream) = isatty(static_cast<int>(stream)) == 1 || errno == EIO;
  }
  input_ = first_terminal(spec_.streams, {STDIN_FILENO, STDERR_FILENO, STDOUT_FILENO});
  output_ = first_terminal(spec_.streams, {STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO});
  if (input_ < 0) return;
  tcgetattr(input_, &spec_.modes);
  ioctl(output_, TIOCGWINSZ, &spec_.size);
  wanted_ = spec_.foreground = input_ == STDIN_FILENO && output_ == STDOUT_FILENO && is_in_foreground();
  if (spec_.foreground) return;
  // The present modes may be a line editor's or a pager's. The user's terminal goes on translating newlines.
  spec_.modes.c_lflag |= ICANON | ECHO | ISIG | IEXTEN;
  spec_.modes.c_iflag |= ICRNL;
  spec_.modes.c_oflag &= ~tcflag_t{ONLCR};
}

void Terminal::connect(Fd master) {
  master_ = std::move(master);
  fcntl(master_.get(), F_SETFL, O_NONBLOCK);
}

void Terminal::disconnect() {
  drain();
  if (const std::string reset = filter_.take_reset(); !reset.empty()) write(reset);
  master_.reset();
  wanted_ = false;
  release();
}

bool Terminal::is_in_foreground() const {
  const pid_t group = tcgetpgrp(input_);
  return group < 0 || group == getpgrp();  // Job control applies only to the controlling terminal.
}

void Terminal::take_if_possible() {
  if ((!wanted_ && !is_prompting_) || raw_ || !is_in_foreground() || tcgetattr(input_, &saved_) != 0) return;
  termios raw = saved_;
  cfmakeraw(&raw);
  if (!spec_.foreground) raw.c_oflag = saved_.c_oflag;
  raw_ = tcsetattr(input_, TCSANOW, &raw) == 0;
  copy_size();
}

void Terminal::release() {
  if (std::exchange(raw_, false)) tcsetattr(input_, TCSANOW, &saved_);
}

void Terminal::copy_size() const {
  winsize size{};
  if (master_ && ioctl(output_, TIOCGWINSZ, &size) == 0) ioctl(master_.get(), TIOCSWINSZ, &size);
}

std::array<pollfd, 2> Terminal::poll_fds() const {
  const bool reads_keys = raw_ && !input_closed_ && (is_prompting_ || (master_ && unsent_keys_.empty()));
  const bool is_full = held_output_ && held_output_->size() >= kMostHeldBytes;
  const auto jail_events = static_cast<short>(unsent_keys_.empty() ? POLLIN : POLLIN | POLLOUT);
  return {{{reads_keys ? input_ : -1, POLLIN, 0}, {is_full ? -1 : master_.get(), jail_events, 0}}};
}

bool Terminal::relay(const pollfd& keyboard, const pollfd& jail) {
  if ((jail.revents & ~POLLOUT) != 0) show_output();
  if (keyboard.revents != 0 && !read_keys()) {
    master_.reset();
    return false;
  }
  if (!unsent_keys_.empty()) {
    const ssize_t size = ::write(master_.get(), unsent_keys_.data(), unsent_keys_.size());
    if (size > 0) unsent_keys_.erase(0, static_cast<std::size_t>(size));
  }
  return true;
}

void Terminal::drain() {
  for (int reads = 0; reads < kMaxDrainReads && master_ && show_output(); ++reads) {
  }
}

bool Terminal::just_typed(int control_character) const {
  return last_keys_.find(static_cast<char>(saved_.c_cc[control_character])) != std::string::npos;
}

void Terminal::show(std::string_view bytes) {
  if (held_output_) {
    held_output_->append(bytes);
    return;
  }
  const std::string passed = filter_.pass(bytes);
  if (!filter_.is_on_second_screen()) tail_.add(passed);
  write(passed);
}

std::string Terminal::take_tail() {
  std::string text = tail_.take();
  std::erase(text, '\r');
  return text;
}

void Terminal::write(std::string_view bytes) const {
  write_out(output_, bytes);  // What cannot be shown is dropped.
}

std::atomic<bool>& Terminal::is_screen_held() {
  static std::atomic<bool> is_held = false;
  return is_held;
}

void Terminal::hold_output() {
  drain();
  held_output_.emplace();
  is_screen_held() = true;
}

void Terminal::take_keyboard() {
  is_prompting_ = true;
  take_if_possible();
  tcflush(input_, TCIFLUSH);
  prompts_keys_.clear();
}

void Terminal::give_back() {
  if (std::exchange(is_prompting_, false) && !wanted_) release();
  is_screen_held() = false;
  is_screen_held().notify_all();
  if (const auto held = std::exchange(held_output_, std::nullopt)) show(*held);
}

std::size_t Terminal::columns() const {
  winsize size{};
  return ioctl(output_, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

bool Terminal::shows_a_full_screen() const {
  termios modes{};
  return is_on_second_screen() ||
         (master_ && tcgetattr(master_.get(), &modes) == 0 && (modes.c_lflag & ICANON) == 0);
}

// Programs repaint when the size changes, and some only if it stays changed until they look.
void Terminal::ask_for_repaint() const {
  winsize size{};
  if (!master_ || ioctl(master_.get(), TIOCGWINSZ, &size) != 0) return;
  size.ws_col = size.ws_col > 1 ? size.ws_col - 1 : 80;
  ioctl(master_.get(), TIOCSWINSZ, &size);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  copy_size();
}

bool Terminal::show_output() {
  std::array<char, kBlockBytes> block;
  const ssize_t size = read(master_.get(), block.data(), block.size());
  if (size > 0) show({block.data(), static_cast<std::size_t>(size)});
  if (size == 0 || (size < 0 && errno == EIO)) master_.reset();  // The jail has ended.
  return size > 0;
}

bool Terminal::read_keys() {
  std::array<char, kBlockBytes> block;
  const ssize_t size = read(input_, block.data(), block.size());
  if (size > 0) {
    last_typed_ = std::chrono::steady_clock::now();
    const std::string_view keys(block.data(), static_cast<std::size_t>(size));
    if (is_prompting_) {
      prompts_keys_ += keys;
    } else {
      unsent_keys_ = last_keys_ = keys;
    }
    return true;
  }
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return true;
  if (size < 0 && errno == EIO && !is_in_foreground()) {
    forget_modes();
    return true;
  }
  input_closed_ = true;
  return size < 0 && errno == EBADF;  // Opened for writing only.
}

}  // namespace licol
