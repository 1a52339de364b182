// What the broker asks before a jail starts a program.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "sandbox/broker/caller.h"

namespace licol::sandbox {

struct Execution {
  pid_t thread = 0;  // As the host numbers it.
  // The same call under each name that matters: the one in its path, the file's own, the first argument, and
  // a script's interpreter.
  std::vector<std::vector<std::string>> commands;
};

enum class Concern : std::uint8_t { none, its_script, itself };
enum class Admission : std::uint8_t { granted, refused, undecided };

// Called from many threads. This base class admits everything.
class Usher {
 public:
  virtual ~Usher() = default;

  // The arguments are read only if there is one.
  [[nodiscard]] virtual Concern concern_with(const std::string& /*program*/) { return Concern::none; }
  // Asked first, to spare reading a waiting call again.
  [[nodiscard]] virtual bool keeps_waiting(pid_t /*thread*/) { return false; }
  // While it is undecided, the caller waits and this is asked again.
  [[nodiscard]] virtual Admission admit(Caller& /*caller*/, const Execution& /*execution*/) {
    return Admission::granted;
  }
};

}  // namespace licol::sandbox
