// git's wildcards, matched in time bounded by the pattern's length times the path's.
#pragma once

#include <string>
#include <string_view>

namespace licol::policy {

// `*`, `?` and `[...]` stay within one name. `**` spans folders where it is a whole name. `\` escapes.
// A malformed pattern matches nothing.
[[nodiscard]] bool wildcard_match(std::string_view pattern, std::string_view path);

// A pattern that matches this text alone, also as a line of gitignore syntax if it starts with a slash.
[[nodiscard]] std::string literal_pattern(std::string_view text);

// Why the pattern is malformed, or nothing if it is sound.
[[nodiscard]] std::string_view wildcard_fault(std::string_view pattern);

}  // namespace licol::policy
