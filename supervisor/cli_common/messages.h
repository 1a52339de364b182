// What licol itself says, on standard error.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "sandbox/os/result.h"
#include "sandbox/os/text.h"
#include "supervisor/encoding/printable.h"

namespace licol {

void say_line(std::string_view line);

// For a failure after which licol goes on.
inline void say_failure(const Result<>& outcome) {
  if (!outcome) say_line(outcome.error().message);
}

template <typename... Args>
void say(fmt::format_string<Args...> message, Args&&... args) {
  say_line(fmt::format(message, std::forward<Args>(args)...));
}

// A line for each of the first few.
template <typename Texts>
void say_each(const Texts& texts, std::string_view start) {
  constexpr std::size_t kMostNamed = 20;
  std::size_t named = 0;
  for (const std::string& text : texts) {
    if (named++ == kMostNamed) return say("and {} more", texts.size() - kMostNamed);
    say("{}{}", start, text);
  }
}

// Standard input must be a terminal.
Result<bool> user_agrees(std::string_view question);

}  // namespace licol
