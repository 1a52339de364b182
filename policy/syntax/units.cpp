#include "policy/syntax/units.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <optional>

#include <fmt/core.h>

#include "policy/syntax/text.h"

namespace licol::policy {
namespace {

// std::round, like std::from_chars for a double, would have every start load the maths library.
double nearest_whole(double positive) {
  return std::floor(positive + 0.5);
}

constexpr std::string_view kSizeLetters = "BKMGT";
constexpr double kMebibyte = 1024.0 * 1024;
constexpr double kMaxBytes = 1024 * kMebibyte * kMebibyte;
constexpr double kMaxProcesses = 4'000'000;
constexpr double kMinCpus = 0.01;  // The kernel's least quota is 1 ms in each 100.
constexpr double kMaxCpus = 65'536;

struct TimeUnit {
  std::int64_t milliseconds;
  std::array<std::string_view, 5> names;
};

constexpr std::array<TimeUnit, 5> kTimeUnits{{
    {86'400'000, {"d", "day", "days"}},
    {3'600'000, {"h", "hr", "hrs", "hour", "hours"}},
    {60'000, {"m", "min", "mins", "minute", "minutes"}},
    {1'000, {"s", "sec", "secs", "second", "seconds"}},
    {1, {"ms", "msec", "millisecond", "milliseconds"}},
}};
constexpr double kMaxMilliseconds = 3650.0 * 86'400'000;  // Far from overflow, even in nanoseconds.

struct Quantity {
  double number = 0;
  std::string unit;  // In lower case.
};

void skip_blanks(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
}

// Takes a number and the unit after it. Signs, exponents, "inf" and "nan" are not numbers here.
std::optional<Quantity> take_quantity(std::string_view& text) {
  skip_blanks(text);
  const std::string digits(text.substr(0, text.find_first_not_of("0123456789.")));
  char* end = nullptr;
  Quantity quantity{std::strtod(digits.c_str(), &end)};  // licol stays in the C locale.
  if (digits.empty() || *end != '\0' || !std::isfinite(quantity.number)) return std::nullopt;
  text.remove_prefix(digits.size());
  skip_blanks(text);
  quantity.unit = lower_case(text.substr(0, text.find_first_of("0123456789. \t")));
  text.remove_prefix(quantity.unit.size());
  skip_blanks(text);
  return quantity;
}

std::optional<Quantity> sole_quantity(std::string_view text) {
  auto quantity = take_quantity(text);
  if (!text.empty()) return std::nullopt;
  return quantity;
}

std::optional<double> bytes_in(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const std::size_t power = std::string_view("kmgt").find(unit.front());
  const std::string_view rest = unit.substr(1);
  if (power == std::string_view::npos) return std::nullopt;
  if (!rest.empty() && rest != "b" && rest != "i" && rest != "ib") return std::nullopt;
  return static_cast<double>(1ULL << (10 * (power + 1)));
}

std::optional<double> milliseconds_in(std::string_view unit) {
  if (unit.empty()) return std::nullopt;
  for (const auto& [milliseconds, names] : kTimeUnits) {
    if (std::find(names.begin(), names.end(), unit) != names.end()) return static_cast<double>(milliseconds);
  }
  return std::nullopt;
}

std::optional<double> total_milliseconds(std::string_view text) {
  if (const auto bare = sole_quantity(text); bare && bare->unit.empty()) return bare->number * 1000;
  double total = 0;
  do {
    const auto part = take_quantity(text);
    if (!part) return std::nullopt;
    const auto scale = milliseconds_in(part->unit);
    if (!scale) return std::nullopt;
    total += part->number * *scale;
  } while (!text.empty());
  return total;
}

Result<std::uint64_t> share_of_memory(double percent, std::uint64_t physical_memory, const Origin& origin) {
  const double mebibytes = std::floor(static_cast<double>(physical_memory) * percent / 100 / kMebibyte);
  if (percent > 100 || mebibytes < 1) {
    return refuse(origin,
                  fmt::format("{}% of {} of memory is out of range", percent, format_size(physical_memory)),
                  "give at most 100% and at least 1M");
  }
  return static_cast<std::uint64_t>(mebibytes * kMebibyte);
}

}  // namespace

std::string format_size(std::uint64_t bytes) {
  auto amount = static_cast<double>(bytes);
  std::size_t power = 0;
  for (; nearest_whole(amount * 10) >= 10240 && power + 1 < kSizeLetters.size(); ++power) amount /= 1024;
  return fmt::format("{}{}", nearest_whole(amount * 10) / 10, kSizeLetters[power]);
}

std::string format_exact_size(std::uint64_t bytes) {
  std::size_t power = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && power + 1 < kSizeLetters.size(); ++power) bytes /= 1024;
  return fmt::format("{}{}", bytes, kSizeLetters[power]);
}

std::string format_duration(std::chrono::milliseconds duration) {
  std::string text;
  std::int64_t left = duration.count();
  for (const auto& [milliseconds, names] : kTimeUnits) {
    if (left < milliseconds) continue;
    text += fmt::format("{}{}", left / milliseconds, names.front());
    left %= milliseconds;
  }
  return text.empty() ? "0s" : text;
}

Result<std::uint64_t> parse_size(std::string_view text, std::uint64_t physical_memory, const Origin& origin) {
  const auto quantity = sole_quantity(text);
  if (quantity && quantity->unit == "%") return share_of_memory(quantity->number, physical_memory, origin);
  const auto scale = quantity ? bytes_in(quantity->unit) : std::nullopt;
  if (!scale || quantity->number == 0) {
    return refuse(origin, excerpt(text) + " is not a size above zero",
                  R"(write it like "2G", "512M" or "80%")");
  }
  const double bytes = quantity->number * *scale;
  if (bytes > kMaxBytes) return refuse(origin, excerpt(text) + " is too large", "give at most 1024T");
  if (bytes >= kMebibyte) return static_cast<std::uint64_t>(bytes);
  if (!quantity->unit.empty())
    return refuse(origin, excerpt(text) + " is too little to run anything", "give at least 1M");
  return refuse(
      origin, fmt::format("{} bytes is too little to run anything", quantity->number),
      fmt::format(R"(add a unit, as in "{}{}")", quantity->number, quantity->number < 64 ? 'G' : 'M'));
}

Result<std::chrono::milliseconds> parse_duration(std::string_view text, const Origin& origin) {
  const auto total = total_milliseconds(text);
  if (!total)
    return refuse(origin, excerpt(text) + " is not a duration", R"(write it like "90s", "5m" or "1h30m")");
  if (*total < 1 || *total > kMaxMilliseconds)
    return refuse(origin, "the duration " + excerpt(text) + " is out of range", "give between 1ms and 3650d");
  return std::chrono::milliseconds(static_cast<std::int64_t>(nearest_whole(*total)));
}

Result<std::uint64_t> parse_processes(std::string_view text, const Origin& origin) {
  const auto count = sole_quantity(text);
  if (!count || !count->unit.empty() || count->number < 1 || count->number > kMaxProcesses ||
      count->number != std::floor(count->number)) {
    return refuse(origin, excerpt(text) + " is not a usable number of processes",
                  "give a whole number from 1 to 4000000");
  }
  return static_cast<std::uint64_t>(count->number);
}

Result<double> parse_cpus(std::string_view text, const Origin& origin) {
  const auto count = sole_quantity(text);
  if (!count || !count->unit.empty() || count->number < kMinCpus || count->number > kMaxCpus) {
    return refuse(origin, excerpt(text) + " is not a usable number of CPUs",
                  "give a number from 0.01 to 65536, such as 2 or 0.5");
  }
  return count->number;
}

}  // namespace licol::policy
