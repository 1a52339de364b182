// A line of bash or POSIX shell, reduced to the simple commands that it can run.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace licol::policy::shell {

constexpr std::size_t kLongestLine = 128 << 10;  // The kernel's limit on one argument.
constexpr int kDeepestNesting = 64;

// Positions in the list of commands, from `begin` up to but not including `end`.
struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;

  void serialize(auto& archive) { archive(begin, end); }
};

struct Word {
  std::string text;  // Without its quotes and escapes. An expansion stays as it was written.
  // False if only the running shell knows what it becomes: it has a parameter, a substitution, arithmetic,
  // braces that expand, or a pattern. A leading tilde does not count.
  bool is_literal = true;
  Range substituted;  // The commands that run inside it.

  void serialize(auto& archive) { archive(text, is_literal, substituted); }
};

struct Command {
  std::vector<Word> words;    // Never empty. Without the leading assignments, and without redirections.
  std::optional<Word> input;  // The text of its own here-document or here-string on standard input.
  // Whose output may reach its input: the earlier stages of each pipeline that it is in, at any depth; the
  // substitutions in its redirections, and in those of a compound command round it; and, inside >(...), the
  // command that writes there.
  std::vector<Range> fed_by;

  void serialize(auto& archive) { archive(words, input, fed_by); }
};

// Every simple command, wherever it stands: in lists, compound commands, function bodies, substitutions and
// here-documents. Nothing if the line is malformed, past a limit, or uses syntax that is not known here.
//
// The list is bash's reading. If dash would run a command that is not in it, dash's reading follows, so a
// command may be there twice. Left out is what dash would take for commands in an ordinary [[ ]] or (( )),
// such as the `n` of `((n > 1))`. Text that only becomes code as the line runs is not read: the argument of
// eval, an alias, or a variable's value in arithmetic.
[[nodiscard]] std::optional<std::vector<Command>> parse(std::string_view line);

}  // namespace licol::policy::shell
