// What a word means, judged by its unquoted characters.
#pragma once

#include <cstddef>
#include <string_view>

#include "policy/shell/syntax.h"

namespace licol::policy::shell {

[[nodiscard]] bool is_digit(char c);
[[nodiscard]] bool is_name_character(char c);

// The length of the variable's name that starts `shape`, or 0.
[[nodiscard]] std::size_t name_length(std::string_view shape);

// The length of the `name=` that starts `shape`, or 0. Bash also has `name+=` and `name[subscript]=`.
[[nodiscard]] std::size_t assignment_length(std::string_view shape, Dialect dialect);

// In some places bash reads on to the `]`, past blanks, operators and comments. A lone `[` is a program.
[[nodiscard]] bool has_open_subscript(std::string_view shape);

// As in 'a[$(b)]', which runs `b` in spite of the quotes once bash takes it for a number or a name.
[[nodiscard]] bool hides_command_in_subscript(const Token& token);

// Both err towards yes.
[[nodiscard]] bool has_pattern(std::string_view shape);
[[nodiscard]] bool has_braces(std::string_view shape);

// Bash expands braces first, and reads the result as syntax: {Z..a} has a backslash and a backtick.
[[nodiscard]] bool braces_make_syntax(std::string_view shape);

}  // namespace licol::policy::shell
