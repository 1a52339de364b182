// Host names, addresses and ports as text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace licol::policy {

// A name or an IPv4 address in its one spelling: lower case, with no final dot. Nothing if it is malformed,
// or if some resolver would take it for an address, as with 0x7f.1.
[[nodiscard]] std::optional<std::string> normal_host(std::string_view text);

[[nodiscard]] std::optional<std::uint16_t> parse_port(std::string_view text);

struct Endpoint {
  std::string host;  // Normal.
  std::uint16_t port = 0;

  [[nodiscard]] bool is_on_web_port() const { return port == 80 || port == 443; }
  [[nodiscard]] std::string text() const { return host + ':' + std::to_string(port); }
  bool operator==(const Endpoint&) const = default;
};

// HOST or HOST:PORT. Without one, the port is 0.
[[nodiscard]] std::optional<Endpoint> parse_endpoint(std::string_view text);

// The host and port of an http:// or https:// address, without its login.
[[nodiscard]] std::optional<Endpoint> server_of_url(std::string_view url);

enum class AddressClass : std::uint8_t { everyones, loopback, private_use, link_local, reserved };

// Nothing unless `text` is an IPv4 or IPv6 address. One that wraps an IPv4 address has that one's class.
[[nodiscard]] std::optional<AddressClass> class_of_address(const std::string& text);

// For a normal name.
[[nodiscard]] inline bool is_loopback(const std::string& host) {
  return host == "localhost" || class_of_address(host) == AddressClass::loopback;
}
// The IPv4 address in a mapped, NAT64 or 6to4 one. Any other text stays as it is.
[[nodiscard]] std::string unwrapped(const std::string& text);

[[nodiscard]] std::string_view describe(AddressClass kind);

}  // namespace licol::policy
