// Sizes and durations as people type them.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "policy/syntax/origin.h"

namespace licol::policy {

// "2G", "512M", "1.5G": rounded to one decimal.
[[nodiscard]] std::string format_size(std::uint64_t bytes);

// Like `format_size`, in a unit small enough that nothing is rounded.
[[nodiscard]] std::string format_exact_size(std::uint64_t bytes);

// "2h", "1m30s", "500ms".
[[nodiscard]] std::string format_duration(std::chrono::milliseconds duration);

// Each parser refuses a value that makes no sense as a limit, and blames `origin`.

// "2G", "2GB", "2 GiB", "512m", "80%" or bytes. All units are binary.
Result<std::uint64_t> parse_size(std::string_view text, std::uint64_t physical_memory, const Origin& origin);

// "2h", "1h30m", "5 min", "500ms" or seconds.
Result<std::chrono::milliseconds> parse_duration(std::string_view text, const Origin& origin);

Result<std::uint64_t> parse_processes(std::string_view text, const Origin& origin);

Result<double> parse_cpus(std::string_view text, const Origin& origin);

}  // namespace licol::policy
