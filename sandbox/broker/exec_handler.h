// What the broker asks before a jail starts a program.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "sandbox/broker/caller.h"

namespace licol::sandbox {

struct ExecRequest {
  pid_t thread = 0;  // As the host numbers it.
  // The same call under each name that matters: the one in its path, the file's own, the first argument, and
  // a script's interpreter.
  std::vector<std::vector<std::string>> commands;
};

enum class ExecInterest : std::uint8_t { none, its_script, itself };
enum class ExecVerdict : std::uint8_t { granted, refused, undecided };

// Called from many threads. This base class admits everything.
class ExecHandler {
 public:
  virtual ~ExecHandler() = default;

  // The arguments are read only if there is one.
  [[nodiscard]] virtual ExecInterest interest_with(const std::string& /*program*/) {
    return ExecInterest::none;
  }
  // Asked first, to spare reading a waiting call again.
  [[nodiscard]] virtual bool keeps_waiting(pid_t /*thread*/) { return false; }
  // While it is undecided, the caller waits and this is asked again.
  [[nodiscard]] virtual ExecVerdict admit(Caller& /*caller*/, const ExecRequest& /*execution*/) {
    return ExecVerdict::granted;
  }
};

}  // namespace licol::sandbox
