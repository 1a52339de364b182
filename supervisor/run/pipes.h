// A jail never holds a pipe of the host. Through /proc it could open the other end, and so type into a shell
// that reads its script from there. It gets pipes of its own, which are relayed.
#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "sandbox/os/fd.h"
#include "supervisor/wrap/tail.h"

namespace licol {

// Copies jails' pipes to licol's own streams. For many threads.
class OutputRelay {
 public:
  // The thread lasts until the pipe or the stream ends.
  [[nodiscard]] std::thread start(Fd inner, int stream);
  // The last lines since it was last asked. It waits a moment for those that are still in a pipe.
  [[nodiscard]] std::string take_tail();

 private:
  void relay(const Fd& inner, int stream);

  std::mutex mutex_;
  std::set<int> pipes_;
  wrap::Tail tail_;
};

class Pipes {
 public:
  Pipes() = default;
  Pipes(const Pipes&) = delete;
  Pipes& operator=(const Pipes&) = delete;
  ~Pipes() { drain(); }

  // Returns what the jail gets as its three streams. With `sees_all`, it gets pipes in place of files and
  // sockets too.
  [[nodiscard]] Result<std::array<int, 3>> open(bool sees_all);
  // Nothing if no output is relayed.
  [[nodiscard]] std::optional<std::string> take_tail();
  // Once init has them.
  void close_jails_ends() { jails_ends_.clear(); }
  // Once the jail is gone: waits until the host has taken all that it wrote.
  void drain();

 private:
  OutputRelay output_;
  bool relays_output_ = false;
  std::vector<Fd> jails_ends_;
  std::vector<std::thread> relays_;
};

}  // namespace licol
