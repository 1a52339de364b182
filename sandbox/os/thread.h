#pragma once

#include <csignal>
#include <thread>
#include <utility>

namespace licol {

// A thread with every signal blocked, since those are the main thread's to handle.
template <typename... Args>
[[nodiscard]] std::thread quiet_thread(Args&&... args) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread thread(std::forward<Args>(args)...);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

}  // namespace licol
