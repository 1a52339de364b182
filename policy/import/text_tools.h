// Small things that every reader here does to text.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "policy/syntax/text.h"
#include "sandbox/os/text.h"

namespace licol::policy::importing {

constexpr std::size_t kAbsent = std::string_view::npos;

using Names = std::initializer_list<std::string_view>;

[[nodiscard]] inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != kAbsent;
}

[[nodiscard]] inline bool is_among(std::string_view text, Names names) {
  return std::find(names.begin(), names.end(), text) != names.end();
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
