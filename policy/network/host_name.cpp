#include "policy/network/host_name.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "policy/syntax/text.h"
#include "sandbox/os/text.h"

namespace licol::policy {
namespace {

constexpr std::size_t kLongestHost = 253;
constexpr std::size_t kLongestLabel = 63;

using Bytes = std::array<std::uint8_t, 16>;

struct Range {
  const char* start;
  unsigned bits;
  AddressClass kind;
};

constexpr std::array<Range, 12> kRanges4{{
    {"0.0.0.0", 8, AddressClass::loopback},  // Linux connects 0.0.0.0 to the machine itself.
    {"127.0.0.0", 8, AddressClass::loopback},
    {"10.0.0.0", 8, AddressClass::private_use},
    {"100.64.0.0", 10, AddressClass::private_use},
    {"172.16.0.0", 12, AddressClass::private_use},
    {"192.168.0.0", 16, AddressClass::private_use},
    {"169.254.0.0", 16, AddressClass::link_local},
    {"168.63.129.16", 32, AddressClass::link_local},  // Where an Azure machine finds its host.
    {"192.0.0.0", 24, AddressClass::reserved},
    {"192.88.99.0", 24, AddressClass::reserved},
    {"198.18.0.0", 15, AddressClass::reserved},
    {"224.0.0.0", 3, AddressClass::reserved},
}};

constexpr std::array<Range, 6> kRanges6{{
    {"::", 127, AddressClass::loopback},
    {"fc00::", 7, AddressClass::private_use},
    {"fec0::", 10, AddressClass::private_use},
    {"fe80::", 10, AddressClass::link_local},
    {"2001::", 23, AddressClass::reserved},  // Teredo, among others.
    {"2000::", 3, AddressClass::everyones},
}};

bool is_in(const Bytes& address, int family, const char* start, unsigned bits) {
  Bytes first{};
  inet_pton(family, start, first.data());
  for (unsigned bit = 0; bit < bits; ++bit) {
    if (((address.at(bit / 8) ^ first.at(bit / 8)) & (0x80U >> bit % 8)) != 0) return false;
  }
  return true;
}

AddressClass class_of_ipv4(const Bytes& address) {
  for (const Range& range : kRanges4) {
    if (is_in(address, AF_INET, range.start, range.bits)) return range.kind;
  }
  return AddressClass::everyones;
}

}  // namespace

std::optional<std::string> normal_host(std::string_view text) {
  if (text.ends_with('.')) text.remove_suffix(1);
  if (text.size() > kLongestHost || !is_word(text, "-_.")) return std::nullopt;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t size = std::min(text.find('.', start), text.size()) - start;
    if (size == 0 || size > kLongestLabel) return std::nullopt;
    start += size + 1;
  }
  std::string host = lower_case(text);
  const std::string_view last = std::string_view(host).substr(host.rfind('.') + 1);
  const bool is_number =
      last.find_first_not_of("0123456789") == std::string_view::npos || last.starts_with("0x");
  if (is_number && !class_of_address(host)) return std::nullopt;
  return host;
}

std::optional<std::uint16_t> parse_port(std::string_view text) {
  const auto port = parse_number<std::uint16_t>(text);
  if (!port || *port == 0) return std::nullopt;
  return port;
}

std::optional<Endpoint> parse_endpoint(std::string_view text) {
  const std::size_t colon = text.find(':');
  auto host = normal_host(text.substr(0, colon));
  const std::optional<std::uint16_t> port =
      colon == std::string_view::npos ? std::uint16_t{0} : parse_port(text.substr(colon + 1));
  if (!host || !port) return std::nullopt;
  return Endpoint{std::move(*host), *port};
}

std::string unwrapped(const std::string& text) {
  Bytes address{};
  if (inet_pton(AF_INET6, text.c_str(), address.data()) != 1) return text;
  const bool is_at_end =
      is_in(address, AF_INET6, "::ffff:0:0", 96) || is_in(address, AF_INET6, "64:ff9b::", 96);
  if (!is_at_end && !is_in(address, AF_INET6, "2002::", 16)) return text;
  std::array<char, INET_ADDRSTRLEN> inner{};
  return inet_ntop(AF_INET, &address.at(is_at_end ? 12 : 2), inner.data(), inner.size());
}

std::optional<Endpoint> server_of_url(std::string_view url) {
  const bool is_plain = url.starts_with("http://");
  if (!is_plain && !url.starts_with("https://")) return std::nullopt;
  url.remove_prefix(url.find("//") + 2);
  url = url.substr(0, url.find_first_of("/?#"));
  std::optional<Endpoint> server = parse_endpoint(url.substr(url.rfind('@') + 1));
  if (server && server->port == 0) server->port = is_plain ? 80 : 443;
  return server;
}

std::optional<AddressClass> class_of_address(const std::string& text) {
  Bytes address{};
  if (contains(text, '\0')) return std::nullopt;
  if (inet_pton(AF_INET, unwrapped(text).c_str(), address.data()) == 1) return class_of_ipv4(address);
  if (inet_pton(AF_INET6, text.c_str(), address.data()) != 1) return std::nullopt;
  for (const Range& range : kRanges6) {
    if (is_in(address, AF_INET6, range.start, range.bits)) return range.kind;
  }
  return AddressClass::reserved;
}

std::string_view describe(AddressClass kind) {
  constexpr std::array<std::string_view, 5> kNames{"public", "loopback", "private", "link-local", "reserved"};
  return kNames.at(static_cast<std::size_t>(kind));
}

}  // namespace licol::policy
