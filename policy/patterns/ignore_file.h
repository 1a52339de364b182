// A .gitignore file.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "policy/patterns/name_pattern.h"

namespace licol::policy {

class IgnoreFile {
 public:
  // `folder` is absolute. A line that can match nothing is passed over, as git does.
  IgnoreFile(std::string_view text, std::string folder);

  // For an absolute path below the folder. Nothing if no line speaks of it.
  [[nodiscard]] std::optional<bool> ignores(std::string_view path, bool is_folder) const;

 private:
  std::string folder_;
  std::vector<NamePattern> patterns_;
};

}  // namespace licol::policy
