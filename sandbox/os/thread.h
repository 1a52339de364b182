// licol's threads. docs/maintaining.md lists them, with the order of their locks.
#pragma once

#include <csignal>
#include <exception>
#include <functional>
#include <thread>

#include "sandbox/os/fd.h"

namespace licol {

// Gets the error that has ended a thread, on that thread. In a run, it ends the run.
using OnFailure = std::function<void(const Error&)>;

// Names the limits that may be the cause, if memory or tasks have run out.
[[nodiscard]] Error error_of(const std::exception& exception);

// Returns what `work` does, or else what it throws.
Result<> catching(const std::function<Result<>()>& work);

// It has every signal blocked, since those are the main thread's to handle. It is joined when this is
// destroyed.
class Thread {
 public:
  Thread() = default;

  // `on_failure` gets whatever `body` throws.
  template <typename Body>
  static Result<Thread> start(Body body, OnFailure on_failure) {
    const AllSignalsBlocked inherited;
    try {
      return Thread(std::jthread([run = std::move(body), report = std::move(on_failure)]() mutable {
        try {
          static_cast<void>(run());
        } catch (const std::exception& exception) {
          report(error_of(exception));
        }
      }));
    } catch (const std::system_error& error) {
      return cannot_start(error.code().value());
    }
  }

  // From its start until it is joined.
  explicit operator bool() const { return thread_.joinable(); }
  void join() {
    if (thread_.joinable()) thread_.join();
  }
  // For one that lasts as long as its process.
  void detach() { thread_.detach(); }
  [[nodiscard]] pthread_t handle() { return thread_.native_handle(); }

 private:
  struct AllSignalsBlocked {
    AllSignalsBlocked();
    ~AllSignalsBlocked();
    sigset_t before{};
  };

  explicit Thread(std::jthread thread) : thread_(std::move(thread)) {}
  [[nodiscard]] static tl::unexpected<Error> cannot_start(int code);

  std::jthread thread_;
};

// A thread that polls `stop_fd` among its other descriptors, and returns once that is readable. As a member,
// it goes last, so that it stops before what it uses is destroyed.
class PollingThread {
 public:
  ~PollingThread() { stop(); }

  // `on_failure` gets the error that `body` returns or throws.
  Result<> start(std::function<Result<>()> body, const OnFailure& on_failure);
  [[nodiscard]] int stop_fd() const { return stop_.get(); }
  void stop();

 private:
  Fd stop_;
  Thread thread_;
};

}  // namespace licol
