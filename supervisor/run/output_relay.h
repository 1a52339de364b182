// Passes on what jails write to pipes, and keeps the last lines for the journal.
#pragma once

#include <mutex>
#include <set>

#include "sandbox/os/tail.h"
#include "sandbox/os/thread.h"

namespace licol {

// Returns false if nobody reads `to` any more.
[[nodiscard]] bool wait_for_input(int from, int to);

// For many threads.
class OutputRelay {
 public:
  // Returns false if it takes no more.
  using Sink = std::function<bool(std::string_view bytes)>;

  // The thread lasts until the pipe or the sink ends. `sinks_fd` is what the sink writes to, or -1.
  Result<Thread> start(Fd inner, Sink sink, int sinks_fd, const OnFailure& on_failure);

  // The last lines since it was last asked. It waits a moment for those that are still in a pipe.
  [[nodiscard]] std::string take_tail();

 private:
  void relay(const Fd& inner, const Sink& sink, int sinks_fd);

  std::mutex mutex_;
  std::set<int> pipes_;
  Tail tail_;
};

}  // namespace licol
