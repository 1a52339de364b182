#pragma once

#include <poll.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "sandbox/os/result.h"

namespace licol {

// The one owner of a descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int number) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  Fd(const Fd&) = delete;
  Fd& operator=(const Fd&) = delete;
  ~Fd() { reset(); }

  // Takes the return value of a call that makes a descriptor. `action` completes "cannot ...".
  template <typename... Args>
  static Result<Fd> adopt(long returned, fmt::format_string<Args...> action, Args&&... args) {
    if (returned >= 0) return Fd(static_cast<int>(returned));
    return fail_with(errno, action, std::forward<Args>(args)...);
  }

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  int release() { return std::exchange(number_, -1); }
  void reset(int number = -1) {
    if (number_ >= 0) close(number_);
    number_ = number;
  }

 private:
  int number_ = -1;
};

// Whether one of `events` comes in time, or the other end hangs up. A negative timeout waits for ever.
inline bool is_ready(int fd, int timeout_ms = 0, short events = POLLIN) {
  pollfd watched{fd, events, 0};
  return TEMP_FAILURE_RETRY(poll(&watched, 1, timeout_ms)) == 1;
}

// Which of the two can be read, as soon as one can. A negative descriptor never can.
inline std::pair<bool, bool> await_either(int one, int other, int timeout_ms = -1) {
  std::array<pollfd, 2> watched{{{one, POLLIN, 0}, {other, POLLIN, 0}}};
  TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), timeout_ms));
  return {watched[0].revents != 0, watched[1].revents != 0};
}

}  // namespace licol
