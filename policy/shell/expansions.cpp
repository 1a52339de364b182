// Parameters, arithmetic, and the substitution of commands and processes.
#include <utility>

#include "policy/shell/reader.h"
#include "policy/shell/shape.h"

namespace licol::policy::shell {
namespace {

// Each `((` that turns out not to be arithmetic is read twice. A limit keeps the time linear.
constexpr int kMostSecondTries = 8;
constexpr std::string_view kSpecialParameters = "@*#?-$!";

}  // namespace

bool Reader::read_expansion(Token& token, Quoting quoting) {
  const char first = cursor_.peek();
  const Cursor before = cursor_;
  if (quoting == Quoting::none && sees_process_substitution()) {
    cursor_.take();
    cursor_.take();
    const bool is_doubled = cursor_.peek() == '(';  // Bash then finds the end by counting.
    const int loose = reading_.loose_parentheses;
    read_substitution(token, first == '>');
    if (is_doubled && loose != reading_.loose_parentheses) throw Refused{};
  } else if (cursor_.take("`")) {
    read_backticks(token, quoting);
  } else if (!cursor_.take("$") || !read_after_dollar(token, quoting)) {
    cursor_ = before;
    return false;
  }
  token.text += cursor_.since(before.offset());
  token.has_expansion = true;
  token.cover();
  return true;
}

bool Reader::read_after_dollar(Token& token, Quoting quoting) {
  Token inner;
  const char c = cursor_.take();
  if (c == '(') {
    read_dollar_parentheses(inner);
  } else if (c == '{') {
    read_parameter(inner, quoting);
  } else if (c == '[' && is_bash()) {
    throw Refused{};  // Arithmetic in an obsolete form.
  } else if (is_name_character(c) && !is_digit(c)) {
    while (is_name_character(cursor_.peek())) cursor_.take();
  } else if (!is_digit(c) && !is_one_of(c, kSpecialParameters)) {
    return false;
  }
  for (Node& node : inner.substitutions) token.substitutions.push_back(std::move(node));
  return true;
}

void Reader::read_substitution(Token& token, bool reads_writer) {
  const Level level(reading_);
  std::vector<AwaitedDocument> outer = std::exchange(awaited_, {});
  const Substitution around = substitution_;
  substitution_ = {.is_open = true, .outer_document_waits = around.outer_document_waits || !outer.empty()};
  Node body{.reads_writer = reads_writer};
  read_list(body);
  if (!take_operator(")")) throw Malformed{};
  if (is_bash() && !awaited_.empty()) throw Refused{};  // Bash looks for it outside, and dash drops it.
  awaited_ = std::move(outer);
  substitution_ = around;
  token.substitutions.push_back(std::move(body));
}

void Reader::read_backticks(Token& token, Quoting quoting) {
  const Level level(reading_);
  const std::size_t begin = place();
  std::string text;
  for (char c = cursor_.take(); c != '`'; c = cursor_.take()) {
    if (c == kEnd) throw Malformed{};
    if (c == '\\') {
      c = cursor_.take_raw();
      if (c == kEnd) throw Malformed{};
      if (c == '"' && (quoting == Quoting::document || quoting == Quoting::reparsed)) throw Refused{};
      if (!is_one_of(c, quoting == Quoting::none ? "$`\\" : "$`\\\"")) text += '\\';
    }
    text += c;
  }
  Reader inner(text, reading_, begin);
  Node& body = token.substitutions.emplace_back();
  // Dash ignores whatever follows the first list.
  is_bash() ? inner.read_lines(body) : inner.read_list(body);
}

void Reader::read_dollar_parentheses(Token& token) {
  if (cursor_.peek() != '(') return read_substitution(token);
  if (const Level level(reading_); read_arithmetic(token)) return;
  const int loose = reading_.loose_parentheses;
  read_substitution(token);
  if (loose != reading_.loose_parentheses) throw Refused{};
}

// Starts at the second parenthesis. If that is not closed by `))`, bash sees a subshell: nothing is taken.
bool Reader::read_arithmetic(Token& token) {
  const Cursor before = cursor_;
  const int loose = reading_.loose_parentheses;
  Token inner;
  cursor_.take();
  for (int open = 0; open > 0 || !cursor_.take("))");) {
    const char c = cursor_.peek();
    if (c == ')' && open == 0 && is_bash()) {
      if (++reading_.second_tries > kMostSecondTries) throw Refused{};
      cursor_ = before;
      return false;
    }
    if (c == '(') ++open;
    if (c == ')' && open > 0) --open;
    if (is_bash() && is_one_of(c, " \t\n")) {
      cursor_.take();
      if (cursor_.peek() == '#') throw Refused{};  // A comment to only one of bash's passes.
    } else if (!is_bash() && c == '"') {
      cursor_.take();
    } else {
      read_inner_part(inner, Quoting::reparsed, "$`\\\"()");
    }
  }
  if (is_bash() && loose != reading_.loose_parentheses) throw Refused{};
  for (Node& node : inner.substitutions) token.substitutions.push_back(std::move(node));
  return true;
}

// Returns the first character of the operator that follows.
char Reader::take_parameter_name() {
  Cursor ahead = cursor_;
  const char prefix = ahead.take();
  const bool has_prefix = is_one_of(prefix, is_bash() ? "#!" : "#") && is_name_character(ahead.peek());
  if (has_prefix) cursor_ = ahead;
  const char first = cursor_.take();
  if (is_name_character(first)) {
    while (is_digit(first) ? is_digit(cursor_.peek()) : is_name_character(cursor_.peek())) cursor_.take();
  } else if (!is_one_of(first, kSpecialParameters)) {
    throw Refused{};  // Since bash 5.3, `${ a; }` runs a command.
  }
  const char next = cursor_.peek();
  if (is_bash()) {
    if (!is_one_of(next, "}:-=?+#%/^,@*[")) throw Refused{};
    return is_name_character(first) || first == '@' || first == '*' ? next : kEnd;
  }
  if (has_prefix) return kEnd;
  // Dash takes any character for the operator, even a quote, and complains only if it gets to expand it.
  if (next != '}' && cursor_.take() == ':') cursor_.take();
  return next;
}

void Reader::read_parameter(Token& token, Quoting quoting) {
  const Level level(reading_);
  const char operation = take_parameter_name();
  const bool takes_pattern = is_one_of(operation, is_bash() ? "#%/" : "#%");
  const bool is_quoted = quoting != Quoting::none && (is_bash() || !takes_pattern);
  int open_brackets = 0;
  for (bool is_in_subscript = is_bash() && operation == '['; !cursor_.take("}");) {
    const char c = cursor_.peek();
    // @P expands the value as a prompt, and so runs what is in it.
    if (is_bash() && (sees_process_substitution() || cursor_.sees("@P}"))) throw Refused{};
    if (is_one_of(c, "()")) ++reading_.loose_parentheses;
    if (is_in_subscript && c == '[') ++open_brackets;
    if (is_in_subscript && c == ']') is_in_subscript = --open_brackets > 0;
    read_inner_part(token, is_quoted ? Quoting::reparsed : Quoting::none,
                    is_quoted && !takes_pattern ? "$`\\\"}" : "$`");
  }
  if (open_brackets > 0) throw Refused{};  // Bash's passes disagree on where it ends.
}

// A piece of arithmetic or of ${...}. Whether single quotes hold there depends on the operator, the
// variable's type and bash's mode, so they may contain only what is harmless either way.
void Reader::read_inner_part(Token& token, Quoting quoting, std::string_view unsafe_in_quotes) {
  if (cursor_.peek() == kEnd) throw Malformed{};
  if (is_bash() && cursor_.take("$'")) {
    const std::string text = take_dollar_quoted();
    if (has_any_of(text, unsafe_in_quotes) || has_any_of(text, "'\\\"}()")) throw Refused{};
  } else if ((is_bash() || quoting == Quoting::none) && cursor_.take("'")) {
    if (has_any_of(take_single_quoted(), unsafe_in_quotes) && is_bash()) throw Refused{};
  } else if (cursor_.take("\"")) {
    read_double_quoted(token, quoting == Quoting::none ? Quoting::double_quotes : Quoting::reparsed);
  } else if (is_bash() && cursor_.sees("$\"")) {
    throw Refused{};
  } else if (!read_expansion(token, quoting) && cursor_.take() == '\\') {
    cursor_.take_raw();
  }
}

}  // namespace licol::policy::shell
