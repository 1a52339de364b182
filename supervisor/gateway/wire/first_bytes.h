// What the first bytes that a client sends say about it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace licol::gateway {

// For a TLS hello, and for the head of an HTTP message.
constexpr std::size_t kLongestHead = 64 << 10;

enum class Protocol : std::uint8_t { undecided, tls, http, other };

[[nodiscard]] Protocol protocol_of(std::string_view opening);

struct Hello {
  enum class State : std::uint8_t { incomplete, malformed, whole };
  State state = State::malformed;
  std::string server_name;  // As it was sent. Empty if there is none.
};

[[nodiscard]] Hello read_hello(std::string_view opening);

}  // namespace licol::gateway
