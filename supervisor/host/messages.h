// What licol itself says, on standard error.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace licol {

// Writes control characters, characters that reorder text, and invalid UTF-8 as \xNN, so that a name from a
// repository or a jail cannot drive the terminal or forge a line.
[[nodiscard]] std::string printable(std::string_view text);

// Escapes invalid UTF-8 alone, for JSON.
[[nodiscard]] std::string valid_utf8(std::string_view text);

// "1 file", "2 files".
[[nodiscard]] std::string count_of(std::size_t count, std::string_view noun);

void say_line(std::string_view line);

template <typename... Args>
void say(fmt::format_string<Args...> message, Args&&... args) {
  say_line(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace licol
