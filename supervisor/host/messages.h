// What licol itself says, on standard error.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "supervisor/protocol/printable.h"

namespace licol {

// "1 file", "2 files".
[[nodiscard]] std::string count_of(std::size_t count, std::string_view noun);

void say_line(std::string_view line);

template <typename... Args>
void say(fmt::format_string<Args...> message, Args&&... args) {
  say_line(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace licol
