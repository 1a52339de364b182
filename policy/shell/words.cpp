// Words, their quotes, and the backslash escapes of $'...'.
#include <charconv>
#include <cstdint>

#include "policy/shell/reader.h"
#include "policy/shell/shape.h"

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

// As bash decodes it in a UTF-8 locale. Nothing for an escape that its versions decode differently.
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

}  // namespace

bool Reader::sees_process_substitution() {
  return is_bash() && (cursor_.sees("<(") || cursor_.sees(">("));
}

bool Reader::sees_word() {
  return !ends_word(cursor_.peek()) || sees_process_substitution();
}

Token Reader::read_word(Grouping grouping) {
  Token token;
  int open = 0;
  bool has_bracket = false;
  while (cursor_.peek() != kEnd) {
    const char c = cursor_.peek();
    const bool opens_group =
        c == '(' &&
        (open > 0 || grouping == Grouping::regex ||
         (grouping == Grouping::pattern && !token.shape.empty() && is_one_of(token.shape.back(), "?*+@!")));
    has_bracket = has_bracket || c == '[';
    if (has_bracket && sees_process_substitution()) throw Refused{};  // In a subscript it is arithmetic.
    if (sees_word()) {
      const int loose = reading_.loose_parentheses;
      read_word_part(token);
      if (open > 0 && loose != reading_.loose_parentheses) throw Refused{};
    } else if (open > 0 || opens_group || (c == '|' && grouping == Grouping::regex)) {
      if (opens_group) ++open;
      if (c == ')') --open;
      token.add_bare(cursor_.take());
    } else {
      break;
    }
  }
  if (token.shape.empty() || open > 0) throw Malformed{};
  if (is_bash() && braces_make_syntax(token.shape)) throw Refused{};
  // `{a[1]}>b` is a redirection, whose subscript bash evaluates.
  if (is_bash() && token.shape.starts_with('{') && token.shape.ends_with("]}") &&
      is_one_of(cursor_.peek(), "<>"))
    throw Refused{};
  return token;
}

// A word that the caller never gets to see.
Token Reader::read_operand() {
  skip_blanks();
  Token operand = read_word();
  if (hides_command_in_subscript(operand)) throw Refused{};
  return operand;
}

void Reader::read_word_part(Token& token) {
  const auto add_all = [&](std::string_view text) {
    token.cover();
    for (const char c : text) token.add_quoted(c);
  };
  if (cursor_.take("'")) return add_all(take_single_quoted());
  if (is_bash() && cursor_.take("$'")) return add_all(take_dollar_quoted());
  if (cursor_.take("\"") || (is_bash() && cursor_.take("$\"")))
    return read_double_quoted(token, Quoting::double_quotes);
  if (read_expansion(token, Quoting::none)) return;
  const char c = cursor_.take();
  if (c != '\\') return token.add_bare(c);
  if (cursor_.rest_raw().empty()) throw Refused{};  // Kept or dropped, depending on how the line is fed.
  token.add_quoted(cursor_.take_raw());
}

std::string_view Reader::take_single_quoted() {
  const std::string_view text = cursor_.take_raw_until('\'');
  if (cursor_.take_raw() == kEnd) throw Malformed{};
  return text;
}

std::string Reader::take_dollar_quoted() {
  std::string written;
  for (char c = cursor_.take_raw(); c != '\''; c = cursor_.take_raw()) {
    if (c == kEnd) throw Malformed{};
    written += c;
    if (c == '\\') written += cursor_.take_raw();
  }
  std::optional<std::string> decoded = decode_dollar_quotes(written);
  if (!decoded) throw Refused{};
  return std::move(*decoded);
}

void Reader::read_double_quoted(Token& token, Quoting quoting) {
  token.cover();
  while (!cursor_.take("\"")) {
    if (cursor_.peek() == kEnd) throw Malformed{};
    read_quoted_part(token, quoting);
  }
}

void Reader::read_quoted_part(Token& token, Quoting quoting) {
  if (read_expansion(token, quoting)) return;
  const char c = cursor_.take();
  if (c == '$' && quoting == Quoting::reparsed) throw Refused{};  // Bash runs the `b` of "${a:-"$"(b)}".
  const std::string_view escapable = quoting == Quoting::document ? "$`\\" : "$`\\\"";
  const bool is_escape = c == '\\' && has_any_of(cursor_.rest_raw().substr(0, 1), escapable);
  token.add_quoted(is_escape ? cursor_.take_raw() : c);
}

}  // namespace licol::policy::shell
