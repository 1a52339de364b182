// A fanotify group that holds each open of a regular file on its mounts until somebody answers.
//
// When its last descriptor closes, the kernel lets every open through, those that wait too.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "sandbox/os/fd.h"

namespace licol::sandbox {

struct HeldOpen {
  Fd file;  // Its number names the open in the answer, so it stays open until then.
  pid_t process = 0;
};

class Fanotify {
 public:
  // These two need CAP_SYS_ADMIN on the host.
  static Result<Fanotify> create();
  Result<> mark_mount(const Fd& mount) const;

  // The ids of the mounts that the kernel says are marked.
  Result<std::vector<std::uint64_t>> marked_mounts() const;

  // Never waits. An open for which no descriptor can be made is refused by the kernel.
  [[nodiscard]] std::vector<HeldOpen> take() const;
  void answer(const HeldOpen& open, bool allows) const;

  // Opens of this file pass unasked until it is written, evicted from the kernel's cache, or forgotten.
  void remember(const Fd& file) const;
  Result<> forget_all() const;

  [[nodiscard]] int fd() const { return group_.get(); }

 private:
  explicit Fanotify(Fd group) : group_(std::move(group)) {}

  Fd group_;
};

}  // namespace licol::sandbox
