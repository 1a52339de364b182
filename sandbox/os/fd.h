#pragma once

#include <unistd.h>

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
  [[nodiscard]] static Result<Fd> adopt(long returned, fmt::format_string<Args...> action, Args&&... args) {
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

}  // namespace licol
