#pragma once

#include <string>
#include <string_view>

namespace licol {

// In lower-case hexadecimal. SHA-1 is for git's object ids alone.
[[nodiscard]] std::string sha1_of(std::string_view bytes);
[[nodiscard]] std::string sha256_of(std::string_view bytes);

}  // namespace licol
