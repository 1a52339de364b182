// One line on a terminal that shows how far a long piece of work has come.
#pragma once

#include <unistd.h>

#include <chrono>

#include "sandbox/os/files.h"

namespace licol {

class ProgressLine {
 public:
  ~ProgressLine() { clear(); }

  void show(std::string_view work, std::size_t done, std::size_t total) {
    constexpr std::size_t kBetweenLooksAtClock = 64;
    constexpr std::chrono::milliseconds kBetweenUpdates{200};
    if (!is_terminal_ || done % kBetweenLooksAtClock != 0 || Clock::now() - last_ < kBetweenUpdates) return;
    last_ = Clock::now();
    is_shown_ = true;
    std::ignore =
        write_all(STDERR_FILENO, fmt::format("\rlicol: {} {} of {} paths\x1b[K", work, done, total));
  }

  void clear() {
    if (std::exchange(is_shown_, false)) std::ignore = write_all(STDERR_FILENO, "\r\x1b[K");
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool is_terminal_ = isatty(STDERR_FILENO) == 1;
  bool is_shown_ = false;
  Clock::time_point last_ = Clock::now();
};

}  // namespace licol
