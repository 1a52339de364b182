// The jailed thread that waits for an answer: its memory, descriptors and settings.
#pragma once

#include <linux/seccomp.h>
#include <sys/resource.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "sandbox/os/fd.h"

namespace licol::sandbox {

// For one thread at a time. It keeps its handles from one call to the next of the same caller.
// Whatever it returns was taken while the caller still waited, so its number had not passed to another
// process.
class Caller {
 public:
  explicit Caller(const Fd& listener) : listener_(listener) {}

  [[nodiscard]] pid_t thread() const { return thread_; }
  void begin(const seccomp_notif& notification);

  // Up to the NUL. Fails with `too_long` if there is none within `max_bytes`.
  Result<std::string> text(std::uint64_t address, std::size_t max_bytes, int too_long) const;
  Result<std::string> path(std::uint64_t address) const;
  Result<> copy(std::uint64_t address, std::span<std::byte> into) const;

  // As much as fits before the end of the page. It counts only once `confirm_waiting` has passed.
  Result<std::size_t> peek(std::uint64_t address, std::span<char> into) const;
  Result<> confirm_waiting() const;

  // A copy of one of its descriptors, or its current folder for AT_FDCWD.
  Result<Fd> descriptor(int number);

  // Whether it has opened that descriptor with O_PATH.
  [[nodiscard]] bool is_path_only(int number, const Fd& copy);

  // The last word on one line of /proc/PID/status.
  Result<std::string> status_field(std::string_view name);
  Result<mode_t> umask();
  Result<rlim_t> file_size_limit() const;
  Result<> signal(int number);

  // The errno with which a call that blocks must end because a signal waits, or 0.
  [[nodiscard]] int interruption(bool always_restarts);

 private:
  Result<Fd> open_own(const char* name, int flags);
  Result<Fd> open_process();

  const Fd& listener_;
  std::uint64_t id_ = 0;
  pid_t thread_ = 0;
  Fd process_;
  bool is_by_leader_ = false;  // Before Linux 6.9, only the main thread has a pidfd.
  Fd in_proc_;
  Fd status_;
};

}  // namespace licol::sandbox
