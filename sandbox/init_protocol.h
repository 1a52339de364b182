// What the supervisor and a jail's init say to each other.
#pragma once

#include <cstdint>

#include "sandbox/os/channel.h"
#include "sandbox/spec.h"

namespace licol::sandbox {

// The first message. Its descriptors are the encoded JailSpec, the three standard streams, and then the files
// through which init joins its cgroups.
struct Launch {
  TerminalSpec terminal;
};

// Every later message.
struct Order {
  enum class Kind : std::uint8_t {
    signal,      // Send `signal` to the command's process group.
    foreground,  // Give the command the terminal.
  };
  Kind kind = Kind::signal;
  int signal = 0;
};

struct Report {
  enum class Kind : std::uint8_t {
    failed,       // A wall could not be built. Nothing ran.
    not_started,  // The command could not be executed; `value` is the errno.
    terminal,     // Carries the pseudo-terminal's master.
    stopped,      // The command was stopped by signal `value`.
    ended,        // `value` is its wait status.
    timed_out,    // It was ended by the time limit.
  };
  Kind kind = Kind::failed;
  int value = 0;
  MessageText text;
};

// How long a command has between the time limit's SIGTERM and its SIGKILL.
constexpr std::int64_t kGraceMs = 1000;

}  // namespace licol::sandbox
