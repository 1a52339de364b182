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

}  // namespace licol
