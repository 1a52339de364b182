// Errors that stop an agent's work before it is done, though nothing in licol has failed.
#pragma once

#include "sandbox/os/result.h"

namespace licol::session {

template <typename... Args>
[[nodiscard]] tl::unexpected<Error> halt(ErrorKind why, fmt::format_string<Args...> message, Args&&... args) {
  return tl::unexpected(Error{.message = fmt::format(message, std::forward<Args>(args)...), .kind = why});
}

template <typename T>
[[nodiscard]] bool has_halted(const Result<T>& result) {
  return !result && result.error().kind != ErrorKind::other;
}

template <typename T>
[[nodiscard]] bool halted_by(const Result<T>& result, ErrorKind why) {
  return !result && result.error().kind == why;
}

}  // namespace licol::session
