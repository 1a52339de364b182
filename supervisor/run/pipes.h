// A jail never holds a pipe of the host. Through /proc it could open the other end, and so type into a shell
// that reads its script from there. It gets pipes of its own, which are relayed.
#pragma once

#include <array>
#include <thread>
#include <vector>

#include "sandbox/os/fd.h"

namespace licol {

// Copies a jail's pipe to one of licol's own streams, until either ends.
void relay_output(const Fd& inner, int stream);

class Pipes {
 public:
  Pipes() = default;
  Pipes(const Pipes&) = delete;
  Pipes& operator=(const Pipes&) = delete;
  ~Pipes() { drain(); }

  // Returns what the jail gets as its three streams.
  [[nodiscard]] Result<std::array<int, 3>> open();
  // Once init has them.
  void close_jails_ends() { jails_ends_.clear(); }
  // Once the jail is gone: waits until the host has taken all that it wrote.
  void drain();

 private:
  std::vector<Fd> jails_ends_;
  std::vector<std::thread> relays_;
};

}  // namespace licol
