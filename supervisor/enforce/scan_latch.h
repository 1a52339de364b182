// Under the open guard a jail starts before a large tree has been scanned. What needs the findings waits
// here.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace licol::enforce {

class ScanLatch {
 public:
  explicit ScanLatch(bool is_open) : state_(is_open ? State::open : State::closed) {}

  // Returns false if it will never open.
  [[nodiscard]] bool pass() {
    std::unique_lock lock(mutex_);
    if (state_ == State::closed) {
      is_awaited_ = true;
      changed_.notify_all();
      changed_.wait(lock, [&] { return state_ != State::closed; });
    }
    return state_ == State::open;
  }

  // For the one who opens it.
  void rest_until_awaited(std::chrono::milliseconds longest) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, longest, [&] { return is_awaited_ || state_ != State::closed; });
  }

  [[nodiscard]] bool is_abandoned() {
    const std::scoped_lock lock(mutex_);
    return state_ == State::abandoned;
  }

  // The first of these two counts.
  void open() { settle(State::open); }
  void abandon() { settle(State::abandoned); }

 private:
  enum class State : std::uint8_t { closed, open, abandoned };

  void settle(State state) {
    const std::scoped_lock lock(mutex_);
    if (state_ == State::closed) state_ = state;
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  State state_;
  bool is_awaited_ = false;
};

}  // namespace licol::enforce
