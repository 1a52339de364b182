#include "supervisor/encoding/printable.h"

#include <cstdint>

#include <fmt/core.h>
#include <utf8cpp/utf8/unchecked.h>

namespace licol {
namespace {

bool is_printable(std::uint32_t code) {
  const bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool moves_text = code == 0x061c || code == 0x200e || code == 0x200f ||
                          (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return !is_control && !moves_text;
}

std::string escaped(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  return text;
}

std::string escape_unless(std::string_view text, bool (*is_kept)(std::uint32_t)) {
  std::string shown;
  while (!text.empty()) {
    const char* const valid_end = utf8::find_invalid(text.begin(), text.end());
    for (const char* next = text.begin(); next != valid_end;) {
      const char* const start = next;
      const bool is_safe = is_kept(utf8::unchecked::next(next));
      shown += is_safe ? std::string(start, next) : escaped({start, next});
    }
    const std::string_view rest(valid_end, text.end());
    shown += escaped(rest.substr(0, 1));
    text = rest.substr(rest.empty() ? 0 : 1);
  }
  return shown;
}

}  // namespace

std::string printable(std::string_view text) {
  return escape_unless(text, is_printable);
}

std::string printable_lines(std::string_view text) {
  return escape_unless(text,
                       [](std::uint32_t code) { return code == '\n' || code == '\t' || is_printable(code); });
}

std::string plain_text(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!text.substr(at).starts_with("\r\n")) plain += text[at] == '\r' ? '\n' : text[at];
  }
  return plain;
}

std::string valid_utf8(std::string_view text) {
  return escape_unless(text, [](std::uint32_t) { return true; });
}

}  // namespace licol
