// The programs that one command line runs: itself, and what its wrappers and interpreters hand on to.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace licol::policy::commands {

using Words = std::vector<std::string>;

// A program and its arguments, as rules see them.
struct ProgramCall {
  Words words;            // The program's base name first.
  bool is_guess = false;  // An interpreter's option may have taken that word as its value.
};

// git-push is `git push`.
[[nodiscard]] ProgramCall call_of(std::span<const std::string> words);

// The name itself, and the plainer ones that it also goes by: python3.11 is python, and npm-cli.js is npm.
[[nodiscard]] Words names_of(std::string_view program);

[[nodiscard]] bool is_shell(std::string_view program);
[[nodiscard]] bool is_interpreter(std::string_view program);

// The script or module that an interpreter runs, as a call of its own.
[[nodiscard]] std::vector<ProgramCall> interpreted_by(const ProgramCall& call);

// What a typed command hands on, by position in its words.
struct NestedCommand {
  enum class Kind : std::uint8_t {
    command,  // The words from `first` up to `last`.
    line,     // Those words, joined and read by a shell.
    input,    // A shell reads its standard input.
  };
  Kind kind = Kind::command;
  std::size_t first = 0;
  std::size_t last = 0;
  bool adds_words = false;  // As xargs does.
};

struct WrapperInfo {
  std::vector<NestedCommand> nested_commands;
  bool is_bare = false;  // It does no work of its own, so only what it hands on needs to be allowed.
};

[[nodiscard]] WrapperInfo wrapping_of(std::span<const std::string> words);

}  // namespace licol::policy::commands
