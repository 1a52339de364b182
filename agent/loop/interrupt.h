// Ctrl-C, in a conversation. Otherwise it ends the process as usual.
#pragma once

#include <chrono>

#include "sandbox/os/result.h"

namespace licol::agent {

void catch_interrupts();
// Readable while one is pending.
[[nodiscard]] int interrupt_fd();
// Waits that long for one.
[[nodiscard]] bool is_interrupted(std::chrono::milliseconds timeout = {});
void clear_interrupt();

[[nodiscard]] inline tl::unexpected<Error> interrupted() {
  return tl::unexpected(Error{"interrupted", EINTR});
}

}  // namespace licol::agent
