#pragma once

#include <thread>

#include "sandbox/os/fd.h"

namespace licol::sandbox {

// A network namespace with loopback up. It takes the kernel longer than all the others together, so a thread
// makes it while init builds the view.
class PendingNetwork {
 public:
  PendingNetwork();
  PendingNetwork(const PendingNetwork&) = delete;
  PendingNetwork& operator=(const PendingNetwork&) = delete;
  ~PendingNetwork();

  // Waits for the thread to end, moves in, and checks that it did.
  [[nodiscard]] Result<> enter();

 private:
  Result<Fd> made_;
  std::thread maker_;
};

}  // namespace licol::sandbox
