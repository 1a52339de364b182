// For those who debug licol itself: LICOL_LOG=debug prints these on standard error.
#pragma once

#include <string>
#include <utility>

#include <fmt/core.h>

namespace licol {

[[nodiscard]] bool wants_diagnostics();
void write_diagnostic(const std::string& line);

template <typename... Args>
void diagnose(fmt::format_string<Args...> message, Args&&... args) {
  if (wants_diagnostics()) write_diagnostic(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace licol
