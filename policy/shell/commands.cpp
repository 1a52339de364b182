// Simple commands and function definitions.
#include "policy/shell/reader.h"
#include "policy/shell/shape.h"
#include "policy/syntax/text.h"

namespace licol::policy::shell {
namespace {

constexpr std::string_view kReservedWords =
    "! [[ ]] case coproc do done elif else esac fi for if function in then select { } until while";
constexpr std::string_view kBuiltinsWithArrays = "declare export local readonly typeset";

}  // namespace

Node Reader::read_command() {
  if (sees_end_of_list()) throw Malformed{};
  if (std::optional<Node> compound = read_compound()) return std::move(*compound);
  if (!is_bash() || !take_keyword("function")) return read_simple_command();
  const Token name = read_operand();
  take_empty_parentheses();
  return read_function_body(name);
}

Node Reader::read_simple_command() {
  Node command{.kind = Node::Kind::simple, .begin = place()};
  for (;; skip_blanks()) {
    if (!read_redirection(command)) {
      if (!sees_word()) break;
      read_command_word(command);
    }
    if (is_one_of(cursor_.peek(), " \t")) command.outline += ' ';
  }
  const std::size_t parts = command.words.size() + command.operands.size() + command.redirections.size();
  if (parts == 0) throw Malformed{};
  if (cursor_.peek() != '(') return command;
  if (parts != 1 || command.words.empty() || !take_empty_parentheses()) throw Malformed{};
  return read_function_body(command.words.front());
}

void Reader::read_command_word(Node& command) {
  const std::size_t begin = cursor_.offset();
  Token word = read_word();
  command.outline += word.shape;
  const bool is_first = command.words.empty();
  const std::size_t assigning = assignment_length(word.shape, reading_.dialect);
  if (is_bash()) {
    // Even after a redirection: inside $(...), bash moves that to the end and reads the command again.
    if (is_first && (is_listed(kReservedWords, word.shape) || has_open_subscript(word.shape)))
      throw Refused{};
    if (is_first && assigning != 0 && hides_command_in_subscript(word)) throw Refused{};
    if (assigning == word.shape.size() && cursor_.peek() == '(' &&
        (is_first || is_listed(kBuiltinsWithArrays, command.words.front().shape)))
      read_array(word);
  }
  if (is_first && assigning != 0) return command.operands.push_back(std::move(word));
  command.spelling.append(cursor_.since(begin)).push_back(kCovered);
  command.words.push_back(std::move(word));
  command.end = place();
}

void Reader::read_array(Token& assignment) {
  const std::size_t begin = cursor_.offset();
  cursor_.take();
  while (!take_operator(")")) {
    if (cursor_.peek() == '\n' && !awaited_.empty()) throw Refused{};
    if (take_newline()) continue;
    Token element = read_operand();
    if (element.shape == "[" || has_open_subscript(element.shape)) throw Refused{};
    for (Node& inner : element.substitutions) assignment.substitutions.push_back(std::move(inner));
  }
  assignment.text += cursor_.since(begin);
  assignment.has_expansion = true;
  if (sees_word()) throw Refused{};  // Then it is a string after all.
}

bool Reader::take_empty_parentheses() {
  const Cursor before = cursor_;
  if (take_operator("(") && take_operator(")")) return true;
  cursor_ = before;
  return false;
}

Node Reader::read_function_body(const Token& name) {
  if (!is_word(name.shape, "_-.:")) throw Refused{};
  skip_newlines();
  if (std::optional<Node> body = read_compound()) return std::move(*body);
  if (is_bash()) throw Malformed{};
  const Level level(reading_);
  return read_command();
}

}  // namespace licol::policy::shell
