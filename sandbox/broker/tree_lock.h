// The lock on the trees that brokers write. It holds among the threads of a run, and among all runs that use
// one lock file and have a tree in common, or one within another's.
#pragma once

#include <cstdint>
#include <mutex>
#include <shared_mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "sandbox/os/fd.h"

namespace licol::sandbox {

class TreeLock {
 public:
  enum class Sharing : std::uint8_t {
    shared,
    alone,
    paused,  // Alone among the threads, while other runs go on.
  };

  // For as long as it lives.
  class Hold {
   public:
    Hold() = default;
    Hold(TreeLock& lock, Sharing sharing) : lock_(&lock), sharing_(sharing) {}
    Hold(Hold&& other) noexcept : lock_(std::exchange(other.lock_, nullptr)), sharing_(other.sharing_) {}
    Hold& operator=(Hold&& other) noexcept {
      std::swap(lock_, other.lock_);
      std::swap(sharing_, other.sharing_);
      return *this;
    }
    ~Hold() {
      if (lock_ != nullptr) lock_->release(sharing_);
    }
    explicit operator bool() const { return lock_ != nullptr; }

   private:
    TreeLock* lock_ = nullptr;
    Sharing sharing_ = Sharing::shared;
  };

  // Each of these two is called before any other thread can use the lock, or by one that holds it alone.
  void use_file(Fd file) { file_ = std::move(file); }
  void add_tree(std::string_view path);

  // Fails with EINTR if a signal comes while it waits for another run.
  Result<Hold> hold(Sharing sharing);

 private:
  Result<> lock_file(short type) const;
  void unlock_file() const;
  void release(Sharing sharing);

  Fd file_;
  std::vector<std::pair<off_t, off_t>> ranges_;  // Each one's start and length. They do not overlap.
  std::shared_mutex among_threads_;
  std::mutex sharers_mutex_;
  unsigned sharers_ = 0;
};

}  // namespace licol::sandbox
