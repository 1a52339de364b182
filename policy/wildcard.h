// git's wildcards, matched in time bounded by the pattern's length times the path's.
#pragma once

#include <string_view>

namespace licol::policy {

// `*`, `?` and `[...]` stay within one name. `**` spans folders where it is a whole name. `\` escapes.
// A malformed pattern matches nothing.
[[nodiscard]] bool wildcard_match(std::string_view pattern, std::string_view path);

// Why the pattern is malformed, or nothing if it is sound.
[[nodiscard]] std::string_view wildcard_fault(std::string_view pattern);

}  // namespace licol::policy
