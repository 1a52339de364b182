// Why the work stops before it is done. It travels as an error's code, below every errno.
#pragma once

#include "sandbox/os/result.h"

namespace licol::conductor {

enum class Halt : std::int8_t {
  budget = -1,  // The only one that also ends a conversation.
  stuck = -2,   // The breaker, or a sub-agent's turns.
  checks_failed = -3,
  not_approved = -4,
  model_failed = -5,
  interrupted = -6,
  out_of_retries = -7,
};

template <typename... Args>
[[nodiscard]] tl::unexpected<Error> halt(Halt why, fmt::format_string<Args...> message, Args&&... args) {
  return tl::unexpected(Error{fmt::format(message, std::forward<Args>(args)...), static_cast<int>(why)});
}

template <typename T>
[[nodiscard]] bool has_halted(const Result<T>& result) {
  return !result && result.error().code < 0;
}

template <typename T>
[[nodiscard]] bool halted_by(const Result<T>& result, Halt why) {
  return failed_with(result, static_cast<int>(why));
}

}  // namespace licol::conductor
