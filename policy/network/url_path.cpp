#include "policy/network/url_path.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include <fmt/core.h>

#include "policy/syntax/text.h"

namespace licol::policy {
namespace {

constexpr int kMostDecodings = 3;

std::optional<char> escape_at(std::string_view text, std::size_t at) {
  unsigned char byte = 0;
  if (text[at] != '%' || at + 2 >= text.size()) return std::nullopt;
  const char* end = &text[at + 2] + 1;
  if (std::from_chars(&text[at + 1], end, byte, 16).ptr != end) return std::nullopt;
  return static_cast<char>(byte);
}

std::optional<std::string> with_normal_escapes(std::string_view text) {
  std::string normal;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      normal += text[at];
      continue;
    }
    const std::optional<char> byte = escape_at(text, at);
    if (!byte) return std::nullopt;
    normal += is_word({&*byte, 1}, "-._~") ? std::string(1, *byte)
                                           : fmt::format("%{:02X}", static_cast<unsigned char>(*byte));
    at += 2;
  }
  return normal;
}

// What follows each slash of a path that starts with one.
std::vector<std::string_view> segments_of(std::string_view path) {
  std::vector<std::string_view> segments;
  for (std::size_t slash = 0; slash < path.size(); slash += segments.back().size() + 1)
    segments.push_back(path.substr(slash + 1, path.find('/', slash + 1) - slash - 1));
  return segments;
}

std::string without_dots(std::string_view path) {
  std::string kept;
  bool ends_in_dots = false;
  for (const std::string_view segment : segments_of(path)) {
    ends_in_dots = segment == "." || segment == "..";
    if (segment == ".." && !kept.empty()) kept.erase(kept.rfind('/'));
    if (!ends_in_dots) kept.append("/").append(segment);
  }
  return ends_in_dots ? kept + '/' : kept;
}

std::string decode_fully(std::string text) {
  for (int round = 0; round < kMostDecodings; ++round) text = decode_escapes(text);
  return text;
}

// Some servers drop what follows a semicolon before they decode, and some after.
bool has_slash_in_parameter(std::string_view segment) {
  const std::string decoded = decode_fully(std::string(segment));
  return decoded.find_first_of("/\\", decoded.find(';')) != std::string::npos;
}

std::optional<std::string> read_leniently(std::string path) {
  const std::vector<std::string_view> typed = segments_of(path);
  if (std::any_of(typed.begin(), typed.end(), has_slash_in_parameter)) return std::nullopt;
  path = decode_fully(path);
  const auto is_control = [](unsigned char byte) { return byte < ' '; };
  if (decode_escapes(path) != path || std::any_of(path.begin(), path.end(), is_control)) return std::nullopt;
  std::replace(path.begin(), path.end(), '\\', '/');
  std::string kept;
  for (std::string_view segment : segments_of(path)) {
    segment = segment.substr(0, segment.find(';'));
    segment = segment.substr(0, segment.find_last_not_of(' ') + 1);
    if (segment == "." || segment == "..") return std::nullopt;
    if (!kept.ends_with('/')) kept += '/';
    kept += segment;
  }
  return kept;
}

}  // namespace

std::string decode_escapes(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::optional<char> byte = escape_at(text, at);
    decoded += byte.value_or(text[at]);
    if (byte) at += 2;
  }
  return decoded;
}

std::optional<UrlPath> read_url_path(std::string_view text) {
  const auto is_out_of_place = [](unsigned char byte) { return byte <= ' ' || byte == '#' || byte == '?'; };
  if (!text.starts_with('/') || std::any_of(text.begin(), text.end(), is_out_of_place)) return std::nullopt;
  const std::optional<std::string> unescaped = with_normal_escapes(text);
  if (!unescaped) return std::nullopt;
  std::string normal = without_dots(*unescaped);
  std::optional<std::string> lenient = read_leniently(normal);
  if (!lenient) return std::nullopt;
  return UrlPath{std::move(normal), std::move(*lenient)};
}

}  // namespace licol::policy
