// Keeps a stranger's text from being anything but text.
#pragma once

#include <string>
#include <string_view>

namespace licol {

// Writes control characters, characters that reorder text, and invalid UTF-8 as \xNN, so that a name from a
// repository or a jail cannot drive the terminal or forge a line.
[[nodiscard]] std::string printable(std::string_view text);

// The same, but keeps newlines and tabs.
[[nodiscard]] std::string printable_lines(std::string_view text);

// Without a byte-order mark, and with \n alone at the ends of lines.
[[nodiscard]] std::string plain_text(std::string_view text);

// Escapes invalid UTF-8 alone, for JSON.
[[nodiscard]] std::string valid_utf8(std::string_view text);

}  // namespace licol
