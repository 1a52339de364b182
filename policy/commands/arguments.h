// A command's arguments, sorted into options and operands. A rule's words are sorted the same way.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace licol::policy::commands {

struct Operand {
  enum class Role : std::uint8_t {
    plain,
    unsure,  // It follows an option that may or may not take a value.
    value,   // Of `option`.
  };
  std::string text;
  Role role = Role::plain;
  std::string option;  // The one before it, unless it is plain.
};

struct Option {
  std::string name;          // With its dashes. Each of a cluster such as -rf stands alone.
  bool is_global = false;    // It stands before the first operand.
  bool is_doubtful = false;  // It may be text: it comes after "--", or in a cluster that holds a value.
};

struct Arguments {
  std::vector<Option> options;
  std::vector<Operand> operands;
};

[[nodiscard]] Arguments sort_arguments(std::string_view program, std::span<const std::string> words);

// Whether the program takes `typed` for the option `name`, as git takes --har for --hard.
[[nodiscard]] bool abbreviates(std::string_view program, std::string_view typed, std::string_view name);

}  // namespace licol::policy::commands
