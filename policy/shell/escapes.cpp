#include "policy/shell/escapes.h"

#include <charconv>
#include <cstdint>

#include "policy/shell/cursor.h"

namespace licol::policy::shell {
namespace {

constexpr std::string_view kEscapeLetters = "abeEfnrtv\\'\"?";
constexpr std::string_view kEscapedBytes = "\a\b\33\33\f\n\r\t\v\\'\"?";
constexpr std::uint32_t kLastCodePoint = 0x10FFFF;

std::optional<std::uint32_t> take_number(std::string_view& text, std::size_t most_digits, int base) {
  const std::string_view digits = text.substr(0, most_digits);
  std::uint32_t number = 0;
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), number, base).ptr;
  if (end == digits.data()) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(end - digits.data()));
  return number;
}

void append_utf8(std::string& text, std::uint32_t code) {
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  int following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xFF80U >> following) | (code >> (6 * following)));
  while (following-- > 0) text += static_cast<char>(0x80 | ((code >> (6 * following)) & 0x3F));
}

// `text` starts after the backslash.
bool decode_escape(std::string_view& text, std::string& decoded) {
  if (const auto byte = take_number(text, 3, 8)) {
    decoded += static_cast<char>(*byte);
    return true;
  }
  if (text.empty() || text.starts_with("x{")) return false;
  const char letter = text.front();
  text.remove_prefix(1);
  const std::size_t most_digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
  if (const auto number = take_number(text, most_digits, 16)) {
    if (*number > kLastCodePoint) return false;
    letter == 'x' ? decoded.push_back(static_cast<char>(*number)) : append_utf8(decoded, *number);
  } else if (letter == 'c') {
    if (text.empty() || text.front() < '@' || text.front() == '\\') return false;
    decoded += static_cast<char>(text.front() & 0x1F);
    text.remove_prefix(1);
  } else if (is_one_of(letter, kEscapeLetters)) {
    decoded += kEscapedBytes[kEscapeLetters.find(letter)];
  } else {
    decoded += {'\\', letter};
  }
  return true;
}

}  // namespace

std::optional<std::string> decode_dollar_quotes(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const char c = text.front();
    text.remove_prefix(1);
    if (c != '\\') {
      decoded += c;
    } else if (!decode_escape(text, decoded)) {
      return std::nullopt;
    }
  }
  return decoded.substr(0, decoded.find('\0'));
}

}  // namespace licol::policy::shell
