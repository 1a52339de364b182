// Small things that every reader here does to text.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "policy/syntax/text.h"
#include "sandbox/os/text.h"

namespace licol::policy::importing {

constexpr std::size_t kAbsent = std::string_view::npos;

using Names = std::initializer_list<std::string_view>;

[[nodiscard]] inline bool is_among(std::string_view text, Names names) {
  return contains(names, text);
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
  return fmt::to_string(fmt::join(parts, separator));
}

}  // namespace licol::policy::importing
