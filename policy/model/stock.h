#pragma once

#include <span>
#include <string_view>

namespace licol::policy {

struct StockProfile {
  std::string_view name;
  std::string_view text;
};

// The files of profiles/, compiled in so that a run neither looks for them nor finds them altered.
[[nodiscard]] std::span<const StockProfile> stock_profiles();

}  // namespace licol::policy
