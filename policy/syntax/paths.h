// Paths as text. Nothing here looks at the file system.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "policy/syntax/origin.h"
#include "sandbox/os/text.h"

namespace licol::policy {

// `path` from `folder` unless it is absolute, without `.`, `..` or spare slashes.
[[nodiscard]] std::string absolute_path(std::string_view folder, std::string_view path);

// What follows `folder` in `path`, or nothing unless `path` is strictly below it. Both are absolute and
// normal.
[[nodiscard]] inline std::string_view path_below(std::string_view folder, std::string_view path) {
  if (folder == "/") folder = {};
  if (path.size() <= folder.size() || path[folder.size()] != '/' || !path.starts_with(folder)) return {};
  return path.substr(folder.size() + 1);
}

// As `parent_of`, for a walk that must not allocate.
[[nodiscard]] std::string_view parent_view_of(std::string_view path);

struct Expansion {
  std::string text;
  std::string missing;  // If not empty, the variable that has no value, and `text` is of no use.
};

// Expands a leading `~` and, given `variables`, `$NAME`, `${NAME}` and `$$`.
Result<Expansion> expand(std::string_view text, const std::string& home,
                         const std::map<std::string, std::string>* variables, const Origin& origin);

}  // namespace licol::policy
