#include "agent/loop/interrupt.h"

#include <sys/eventfd.h>

#include <csignal>

#include "sandbox/os/fd.h"

namespace licol::agent {
namespace {

int pending_interrupts = -1;

void note_interrupt(int /*signal*/) {
  eventfd_write(pending_interrupts, 1);
}

}  // namespace

void catch_interrupts() {
  pending_interrupts = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  struct sigaction action {};  // Without SA_RESTART, so that the line editor's read ends.
  action.sa_handler = note_interrupt;
  sigaction(SIGINT, &action, nullptr);
}

int interrupt_fd() {
  return pending_interrupts;
}

bool is_interrupted(std::chrono::milliseconds timeout) {
  return is_ready(pending_interrupts, static_cast<int>(timeout.count()));
}

void clear_interrupt() {
  eventfd_t count = 0;
  eventfd_read(pending_interrupts, &count);
}

}  // namespace licol::agent
