// Files that a jail may write, and that the host runs when the user builds, installs or pushes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace licol::journal {

constexpr std::size_t kKindsRunLater = 7;

struct RunLater {
  std::size_t rank = 0;  // Lower is more urgent.
  std::string_view kind;
};

// By the path alone.
[[nodiscard]] std::optional<RunLater> kind_run_later(const std::string& path);

}  // namespace licol::journal
