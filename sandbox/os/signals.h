#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <initializer_list>
#include <optional>

#include "sandbox/os/fd.h"

namespace licol {

[[nodiscard]] inline sigset_t signal_set(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

// Blocks the signals, and returns a descriptor that is readable while one is pending.
inline Result<Fd> watch_signals(std::initializer_list<int> signals) {
  const sigset_t set = signal_set(signals);
  TRY(sys(sigprocmask(SIG_BLOCK, &set, nullptr), "block signals"));
  return Fd::adopt(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "watch signals");
}

[[nodiscard]] inline std::optional<signalfd_siginfo> next_signal(const Fd& watch) {
  signalfd_siginfo signal{};
  if (read(watch.get(), &signal, sizeof signal) != sizeof signal) return std::nullopt;
  return signal;
}

}  // namespace licol
