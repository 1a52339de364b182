// Plain numbers, so that they can cross to and from licold as they are.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace licol::sandbox {

enum class Controller : std::uint8_t { memory, pids, cpu };

constexpr std::array kControllers{Controller::memory, Controller::pids, Controller::cpu};

[[nodiscard]] constexpr std::string_view name_of(Controller controller) {
  return std::array{"memory", "pids", "cpu"}.at(static_cast<std::size_t>(controller));
}

template <typename T>
struct PerController {
  std::array<T, kControllers.size()> values{};

  T& operator[](Controller controller) { return values.at(static_cast<std::size_t>(controller)); }
  const T& operator[](Controller controller) const { return values.at(static_cast<std::size_t>(controller)); }
};

constexpr std::uint64_t kCpuPeriodMicroseconds = 100'000;

// Bytes, tasks, and microseconds of CPU time in each period. Zero sets no limit.
using CgroupLimits = PerController<std::uint64_t>;

// In bytes. Calls that have the same `common` share it.
struct CallMemory {
  std::uint64_t own = 0;
  std::uint64_t common = 0;
};

struct CgroupUsage {
  // Processes killed for memory, forks refused, and periods in which the jail was throttled.
  PerController<std::uint64_t> hits;
  // Bytes, tasks, and periods in which the jail ran.
  PerController<std::uint64_t> peak;
};

}  // namespace licol::sandbox
