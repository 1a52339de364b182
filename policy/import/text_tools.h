// Small things that every reader here does to text.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace licol::policy::importing {

constexpr std::size_t kAbsent = std::string_view::npos;

using Names = std::initializer_list<std::string_view>;

[[nodiscard]] inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != kAbsent;
}

[[nodiscard]] inline bool is_among(std::string_view text, Names names) {
  return std::find(names.begin(), names.end(), text) != names.end();
}

inline bool take_start(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

inline bool take_end(std::string_view& text, std::string_view end) {
  if (!text.ends_with(end)) return false;
  text.remove_suffix(end.size());
  return true;
}

// Also takes the no-break spaces that come with pasted text.
[[nodiscard]] inline std::string_view trimmed(std::string_view text) {
  for (std::size_t before = kAbsent; text.size() != before;) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\r", "\n", "\xC2\xA0"}) {
      take_start(text, space);
      take_end(text, space);
    }
  }
  return text;
}

// Leaves out empty parts.
[[nodiscard]] inline std::vector<std::string_view> split(std::string_view text, std::string_view marks) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find_first_of(marks));
    if (!part.empty()) parts.push_back(part);
    text.remove_prefix(std::min(part.size() + 1, text.size()));
  }
  return parts;
}

template <typename Parts>
[[nodiscard]] std::string joined(const Parts& parts, std::string_view separator) {
  std::string text;
  std::string_view between;
  for (const auto& part : parts) {
    text.append(between).append(part);
    between = separator;
  }
  return text;
}

}  // namespace licol::policy::importing
