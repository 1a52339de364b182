#pragma once

#include <string>
#include <string_view>

#include "sandbox/os/result.h"

namespace licol {

// In lower-case hexadecimal. SHA-1 is for git's object ids alone.
[[nodiscard]] std::string sha1_of(std::string_view bytes);
[[nodiscard]] std::string sha256_of(std::string_view bytes);
// Of all that can be read from here on, in memory that does not grow with it.
Result<std::string> sha256_of_file(int file);

}  // namespace licol
