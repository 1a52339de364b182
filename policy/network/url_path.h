// The path of a request, as rules see it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace licol::policy {

struct UrlPath {
  std::string normal;  // By RFC 3986: no needless escape, and no "." or "..".
  // As the most lenient server would read that: all escapes decoded, `\` a slash, no `;parameter`, no `//`.
  std::string lenient;
};

// Takes a path without its query. Nothing if it is malformed, or if only some servers would see ".." in it.
[[nodiscard]] std::optional<UrlPath> read_url_path(std::string_view text);

[[nodiscard]] std::string decode_escapes(std::string_view text);

}  // namespace licol::policy
