// A step is one command or tool call of a run, and can be undone by itself.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace licol {

enum class StepKind : std::uint8_t {
  none,  // licol's own work, which is not journaled.
  command,
  edits,  // What a harness changes itself, between two commands.
  chore,  // A harness's own housekeeping command.
  check,
  tool,  // A file tool, or a skill.
  agent,
  mcp,
  hook,
  undo,
};

// As the journal spells it.
[[nodiscard]] constexpr const char* name_of(StepKind kind) {
  return std::array{"", "command", "edits", "chore", "check", "tool", "agent", "mcp", "hook", "undo"}.at(
      static_cast<std::size_t>(kind));
}

}  // namespace licol

namespace licol::journal {

struct StepStart {
  StepKind kind = StepKind::none;
  std::vector<std::string> command;
  std::string line;  // What was typed, if the command only wraps that.
  std::string folder;
  std::string call;  // The model's id for it.
};

}  // namespace licol::journal
