#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace licol::git {

constexpr std::size_t kSha1Bytes = 20;
constexpr std::size_t kSha256Bytes = 32;

// The object ids, in hexadecimal, that an index file of version 2, 3 or 4 gives to the wanted paths. The
// bytes are hostile: at the first fault this returns what it has found.
[[nodiscard]] std::map<std::string, std::string> find_in_index(std::string_view index, std::size_t id_bytes,
                                                               const std::set<std::string>& wanted);

}  // namespace licol::git
