#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace licol::session {

// The paths after @ in a file of instructions, outside its code.
[[nodiscard]] std::vector<std::string> imports_in(std::string_view text);

}  // namespace licol::session
