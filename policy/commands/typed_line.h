// A typed command, with the lines that it hands to shells, as the parts that must each pass.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "policy/commands/matcher.h"
#include "policy/shell/parser.h"

namespace licol::policy::commands {

struct CallLevel {
  PreparedCall subject;
  bool is_bare = false;  // A wrapper, for which an allowed name alone says nothing.
};

struct LinePart {
  std::vector<CallLevel> layers;  // Its wrappers, itself, and the script that it interprets.
  std::size_t core = 0;           // The one after the wrappers.
  bool needs_no_rule = false;     // It only changes the shell, or hands on a line whose parts are all here.
  bool is_builtin = false;        // No exec will show it.
  bool has_unknown_program = false;
  bool has_unknown_words = false;
  std::vector<shell::Range> fed_by;  // Parts whose output may reach it.
};

struct TypedLine {
  enum class Gap : std::uint8_t {
    none,
    unseen,      // A shell runs text that is not here, such as its input or a variable.
    unreadable,  // Some text is malformed, too long or too deeply nested.
  };
  std::vector<LinePart> parts;
  Gap gap = Gap::none;
};

[[nodiscard]] TypedLine read_typed(std::span<const std::string> words);

[[nodiscard]] bool is_builtin(std::string_view program);

}  // namespace licol::policy::commands
