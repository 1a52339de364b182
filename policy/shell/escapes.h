// The backslash escapes of $'...'.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace licol::policy::shell {

// As bash decodes it in a UTF-8 locale. Nothing for an escape that its versions decode differently.
[[nodiscard]] std::optional<std::string> decode_dollar_quotes(std::string_view text);

}  // namespace licol::policy::shell
