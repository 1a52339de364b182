#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "supervisor/run/run.h"

namespace licol {

enum class Command : std::uint8_t { none, run, trust, doctor, policy_show, policy_check };

struct Invocation {
  Command command = Command::none;  // None once help or the version has been printed.
  std::optional<std::string> user;
  ProjectOptions project;
  RunOptions run;
  std::string file;
  bool yes = false;
  bool json = false;
};

[[nodiscard]] Result<Invocation> parse_command_line(std::span<char*> arguments);

}  // namespace licol
