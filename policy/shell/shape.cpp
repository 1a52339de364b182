#include "policy/shell/shape.h"

#include <algorithm>

#include "policy/shell/cursor.h"

namespace licol::policy::shell {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}

bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}

// The place after the subscript that starts at `at`, or `at` if none does.
std::size_t after_subscript(std::string_view shape, std::size_t at) {
  if (!shape.substr(at).starts_with('[')) return at;
  for (int open = 0; at < shape.size(); ++at) {
    if (shape[at] == '[') ++open;
    if (shape[at] == ']' && --open == 0) return at + 1;
  }
  return kNowhere;
}

}  // namespace

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_name_character(char c) {
  return is_upper(c) || is_lower(c) || is_digit(c) || c == '_';
}

std::size_t name_length(std::string_view shape) {
  if (shape.empty() || is_digit(shape.front())) return 0;
  return static_cast<std::size_t>(std::find_if_not(shape.begin(), shape.end(), is_name_character) -
                                  shape.begin());
}

std::size_t assignment_length(std::string_view shape, Dialect dialect) {
  std::size_t at = name_length(shape);
  if (at == 0) return 0;
  if (dialect == Dialect::bash) {
    at = after_subscript(shape, at);
    if (at < shape.size() && shape[at] == '+') ++at;
  }
  return at < shape.size() && shape[at] == '=' ? at + 1 : 0;
}

bool has_open_subscript(std::string_view shape) {
  return shape != "[" && after_subscript(shape, name_length(shape)) == kNowhere;
}

bool hides_command_in_subscript(const Token& token) {
  const std::string_view text = token.constants;
  std::size_t open = text.find('[');
  while (open != kNowhere && open != 0 && !is_name_character(text[open - 1])) open = text.find('[', open + 1);
  return text.find(']', std::min(text.find("$(", open), text.find('`', open))) != kNowhere;
}

bool has_pattern(std::string_view shape) {
  return has_any_of(shape, "*?") || shape.find(']', shape.find('[')) != kNowhere;
}

bool has_braces(std::string_view shape) {
  const std::size_t open = shape.find('{');
  return shape.find('}', std::min(shape.find(',', open), shape.find("..", open))) != kNowhere;
}

bool braces_make_syntax(std::string_view shape) {
  if (!has_braces(shape)) return false;
  for (std::size_t at = 0; at + 4 < shape.size(); ++at) {
    if (shape[at] == '{' && shape.substr(at + 2, 2) == ".." &&
        is_upper(shape[at + 1]) != is_upper(shape[at + 4]))
      return true;
  }
  return shape.find("$,") != kNowhere || shape.find("$}") != kNowhere;
}

}  // namespace licol::policy::shell
