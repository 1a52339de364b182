// Recognises a file that holds a key, whatever it is called.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace licol::secrets {

constexpr std::uint64_t kLargestKeyFile = 32 << 10;

// False for source code, and for what compilers and cameras make.
[[nodiscard]] bool may_be_key_file(std::string_view name);
// Files that people fill in later, and in place.
[[nodiscard]] bool is_likely_key_file(const std::string& path);

// What it holds, such as "a private key". Empty if it holds none.
[[nodiscard]] std::string_view key_in(const std::string& path, std::string_view contents);

}  // namespace licol::secrets
