// Options of common programs that take a password, such as `curl -u me:PASSWORD`.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace licol::journal {

// Each is a part of one of the words. Those may be of several commands, with their `;` or `|`.
[[nodiscard]] std::vector<std::string_view> passwords_among(std::span<const std::string_view> words);

// The same for a line as a shell would read it, also inside `sh -c '...'`.
[[nodiscard]] std::vector<std::string_view> passwords_in(std::string_view line);

}  // namespace licol::journal
