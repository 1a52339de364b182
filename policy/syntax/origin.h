#pragma once

#include <cstdint>
#include <string>

#include "sandbox/os/result.h"

namespace licol::policy {

// `untrusted` marks a project's question that would widen, and is not trusted.
enum class Author : std::uint8_t { stock, administrator, user, project, untrusted, ceiling };

// Where a setting was written.
struct Origin {
  std::string file;  // A path, "stock:NAME" or a flag such as "--memory".
  int line = 0;      // 0 for a flag.
  Author author = Author::stock;

  bool operator==(const Origin&) const = default;
};

// Whether a rule from there that asks also opens what the default denies.
[[nodiscard]] inline bool may_widen(const Origin& origin) {
  return origin.author != Author::stock && origin.author < Author::untrusted;
}

// "FILE:LINE", or the flag.
[[nodiscard]] std::string describe(const Origin& origin);

// One line: the origin, the problem, then the suggestion. It may quote a hostile file, so escape it to print
// it.
[[nodiscard]] Error error_at(const Origin& origin, const std::string& problem, const std::string& suggestion);
[[nodiscard]] tl::unexpected<Error> refuse(const Origin& origin, const std::string& problem,
                                           const std::string& suggestion);

}  // namespace licol::policy
