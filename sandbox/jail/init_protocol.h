// What the supervisor and a jail's init say to each other.
#pragma once

#include <cstdint>

#include "sandbox/jail/spec.h"
#include "sandbox/os/channel.h"

namespace licol::sandbox {

// The first message. Its descriptors are the encoded JailSpec, the three standard streams, the files through
// which init joins its cgroups, and last the mounts that the view borrows.
//
// It is also what a call is told on its own channel, with the encoded CallSpec and the three streams.
struct Launch {
  TerminalSpec terminal;
};

// Every later message.
struct InitOrder {
  enum class Kind : std::uint8_t {
    signal,      // Send `signal` to the command's process group.
    foreground,  // Give the command the terminal.
    expire,      // Act as if the time were up.
    pause,       // Stop the tool's clock.
    resume,
    // For a jail that serves calls.
    stand_by,  // Fork the process for `call`. Carries its channel, and the procs file of its cgroup if it has
               // one.
    signal_call,  // Send `signal` to its process group.
    kill_call,    // With all that it has started.
    kill_all,     // Everything but init, which then answers `cleared`.
  };
  Kind kind = Kind::signal;
  int signal = 0;
  std::uint64_t call = 0;
};

struct InitReport {
  enum class Kind : std::uint8_t {
    failed,       // A wall could not be built. Nothing ran.
    entered,      // The first otherwise. Carries the descriptors of a Confinement, in its order.
    confined,     // The second. Carries the seccomp listener, and for a harness the shim's socket.
    broke,        // Init failed after the command had started.
    not_started,  // The command could not be executed; `value` is the errno.
    terminal,     // Carries the pseudo-terminal's master.
    stopped,      // The command was stopped by signal `value`.
    ended,        // `value` is its wait status.
    timed_out,    // It was ended by the time limit.
    tool_timed_out,
    standing_by,  // The first on a call's channel. Carries a pidfd.
    cleared,
  };
  Kind kind = Kind::failed;
  int value = 0;
  MessageText text;
  std::int64_t cpu_ms = 0;           // Of all that the jail ran.
  std::int64_t largest_process = 0;  // Bytes of memory.
};

// Init runs nothing until changing this path gets this errno, which only a broker that can read its memory
// gives.
constexpr const char* kBrokerProbePath = "/proc/licol-broker";
constexpr int kBrokerProbeAnswer = EALREADY;

// How long a command has between the time limit's SIGTERM and its SIGKILL.
constexpr std::int64_t kGraceMs = 1000;

}  // namespace licol::sandbox
