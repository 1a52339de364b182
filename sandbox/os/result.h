// Errors are values that name the action, the object and the cause.
#pragma once

#include <cerrno>
#include <cstdint>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>

#include <fmt/core.h>

#include "sandbox/os/expected.h"

namespace licol {

// Failures that have no errno, and that a caller acts on. Each stops an agent's work before it is done.
enum class ErrorKind : std::uint8_t {
  other,
  budget,  // The only one that also ends a conversation.
  stuck,   // The same failure came too often, or a sub-agent is out of turns.
  checks_failed,
  not_approved,
  model_failed,
  interrupted,
  out_of_retries,
};

struct Error {
  std::string message;
  int code = 0;  // The errno behind it, if any.
  ErrorKind kind = ErrorKind::other;
  int line = 0;  // If the message blames a line of a file.
};

template <typename T = void>
using Result = tl::expected<T, Error>;

template <typename... Args>
[[nodiscard]] tl::unexpected<Error> fail(fmt::format_string<Args...> message, Args&&... args) {
  return tl::unexpected(Error{fmt::format(message, std::forward<Args>(args)...)});
}

// `action` completes "cannot ...".
template <typename... Args>
[[nodiscard]] tl::unexpected<Error> fail_with(int code, fmt::format_string<Args...> action, Args&&... args) {
  return tl::unexpected(Error{fmt::format("cannot {}: {}", fmt::format(action, std::forward<Args>(args)...),
                                          std::generic_category().message(code)),
                              code});
}

// Takes the return value of a call that sets errno when it is negative.
template <typename Number, typename... Args>
Result<Number> sys(Number returned, fmt::format_string<Args...> action, Args&&... args) {
  if (returned >= 0) return returned;
  return fail_with(errno, action, std::forward<Args>(args)...);
}

template <typename T>
[[nodiscard]] bool failed_with(const Result<T>& result, int code) {
  return !result && result.error().code == code;
}

template <typename T>
T unwrap(Result<T>&& result) {
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

}  // namespace licol

// The value of a Result; on an error, returns that from the enclosing function. Use it as a whole statement
// or a whole initializer: leaving from the middle of an expression would skip destructors.
#define TRY(...)                                                 \
  ({                                                             \
    auto tried = (__VA_ARGS__);                                  \
    if (!tried) return tl::unexpected(std::move(tried).error()); \
    ::licol::unwrap(std::move(tried));                           \
  })
