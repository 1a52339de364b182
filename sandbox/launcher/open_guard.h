// The launcher's part of the open guard: it marks the jail's mounts, and is the second holder of the group.
#pragma once

#include <set>
#include <span>

#include "sandbox/kernel/fanotify.h"
#include "sandbox/os/channel.h"
#include "sandbox/os/process.h"

namespace licol::launcher {

// It must outlive the jail.
class OpenGuard {
 public:
  static Result<OpenGuard> start(const Channel& supervisor_link, pid_t supervisor,
                                 std::span<const Child> inits);

  // Refuses any mount but one of the jail's own, as a mark there would hold up the host.
  Result<> mark(std::span<const Fd> mounts, const Child& init);

  Result<> confirm_marks() const;

  [[nodiscard]] const Fd& relay() const { return relay_; }

 private:
  OpenGuard(sandbox::Fanotify group, Fd relay) : group_(std::move(group)), relay_(std::move(relay)) {}

  sandbox::Fanotify group_;
  Fd relay_;  // A pidfd.
  std::set<std::uint64_t> marked_;
};

}  // namespace licol::launcher
