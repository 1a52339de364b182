// Keeps a program that is refused in a loop from being buried in explanations.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <mutex>
#include <set>
#include <string>
#include <utility>

namespace licol::journal {

// For many threads.
class RateLimiter {
 public:
  // In any second, each process hears of a target once, and all of them together of a few.
  [[nodiscard]] bool allows(pid_t process, const std::string& target) {
    const std::scoped_lock lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    if (now - since_ > std::chrono::seconds(1)) {
      since_ = now;
      told_.clear();
    }
    return told_.size() < kMostPerSecond && told_.emplace(process, target).second;
  }

 private:
  static constexpr std::size_t kMostPerSecond = 20;

  std::mutex mutex_;
  std::chrono::steady_clock::time_point since_;
  std::set<std::pair<pid_t, std::string>> told_;
};

}  // namespace licol::journal
