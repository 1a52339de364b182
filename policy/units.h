// Sizes and durations as people type them.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace licol::policy {

// "2G", "512M", "1.5G": rounded to one decimal.
[[nodiscard]] std::string format_size(std::uint64_t bytes);

// "2h", "1m30s", "500ms".
[[nodiscard]] std::string format_duration(std::chrono::milliseconds duration);

}  // namespace licol::policy
