// What the shim, in the agent jail, and the supervisor say to each other. Each call has a connection.
#pragma once

#include <sys/ioctl.h>
#include <termios.h>

#include <cstdint>

#include "sandbox/os/channel.h"

namespace licol::wrap {

constexpr std::size_t kLongestRequest = 4 << 20;

// Its descriptors are a file in memory and the three streams. The file holds strings, each with a NUL after
// it: the shell's path, the folder, the arguments, and the environment. After this, the shim sends only
// signals, each as an int, and it closes the connection to end the call.
struct ShimRequest {
  std::uint32_t arguments = 0;
  mode_t umask = 0;
  std::array<std::uint8_t, 3> is_terminal{};  // Then the stream is not used, and the call gets a terminal.
  termios modes{};
  winsize size{};
};

[[nodiscard]] inline std::vector<std::string> strings_of_request(const std::string& bytes) {
  std::vector<std::string> strings;
  for (std::size_t start = 0, end = 0; (end = bytes.find('\0', start)) != std::string::npos; start = end + 1)
    strings.push_back(bytes.substr(start, end - start));
  return strings;
}

struct ShimReply {
  enum class Kind : std::uint8_t {
    ended,     // `value` is the exit code, or minus the signal. `text` is for standard error.
    run_here,  // Carries the real shell, for the script that starts the harness.
    terminal,  // Carries the master of the call's terminal.
    clip,    // Carries the pipes of standard output and error, of which `value` lines are to be passed on, or
             // with 0 all.
    sum_up,  // The command has ended. The shim answers with a 0 that carries a file of the last lines.
  };
  Kind kind = Kind::ended;
  int value = 0;
  MessageText text;
};

}  // namespace licol::wrap
