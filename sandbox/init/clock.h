// A time limit, as a descriptor that becomes readable.
#pragma once

#include <sys/timerfd.h>

#include <cstdint>
#include <optional>

#include "sandbox/os/fd.h"

namespace licol::sandbox {

class Clock {
 public:
  // From now. A limit of zero is none.
  Result<> set(std::int64_t limit_ms) {
    if (limit_ms == 0) return {};
    if (!timer_)
      timer_ = TRY(Fd::adopt(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "make the time limit's clock"));
    // The interval shows that it was set, even if it has run out by then.
    TRY(swap({.it_interval = {1, 0}, .it_value = {limit_ms / 1000, limit_ms % 1000 * 1'000'000}}));
    itimerspec running{};
    TRY(sys(timerfd_gettime(timer_.get(), &running), "read the time limit's clock"));
    if (running.it_interval.tv_sec == 0) return fail("the time limit did not take effect");
    return {};
  }

  Result<> pause() {
    if (timer_ && !left_) left_ = TRY(swap({}));
    return {};
  }

  Result<> resume() {
    if (left_) TRY(swap(*std::exchange(left_, std::nullopt)));
    return {};
  }

  [[nodiscard]] int fd() const { return timer_.get(); }

 private:
  Result<itimerspec> swap(const itimerspec& times) const {
    itimerspec before{};
    TRY(sys(timerfd_settime(timer_.get(), 0, &times, &before), "start the time limit's clock"));
    return before;
  }

  Fd timer_;
  std::optional<itimerspec> left_;
};

}  // namespace licol::sandbox
