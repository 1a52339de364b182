#include "policy/shell/bash_reading.h"

#include <algorithm>
#include <functional>

#include "policy/shell/cursor.h"
#include "policy/shell/shape.h"

namespace licol::policy::shell {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kArithmeticSigns = "+-*/%<>=!^?:,";

void visit_nodes(const Node& node, const std::function<void(const Node&)>& visit) {
  const auto visit_token = [&](const Token& token) {
    for (const Node& inner : token.substitutions) visit_nodes(inner, visit);
  };
  visit(node);
  std::for_each(node.words.begin(), node.words.end(), visit_token);
  std::for_each(node.operands.begin(), node.operands.end(), visit_token);
  for (const Redirection& redirection : node.redirections) visit_token(*redirection.target);
  for (const Node& child : node.children) visit_nodes(child, visit);
}

// To dash `time` is a program, which runs the same command unless it gets options of its own.
std::string_view without_time(std::string_view spelling) {
  for (const std::string_view prefix : {"time\0-p\0"sv, "time\0"sv}) {
    if (spelling.starts_with(prefix) && !spelling.substr(prefix.size()).starts_with('-'))
      return spelling.substr(prefix.size());
  }
  return spelling;
}

// Operands with signs between them, and no option or path among them. A lone name may well be a program.
bool looks_like_arithmetic(std::string_view outline) {
  if (has_any_of(outline, ".~")) return false;
  bool follows_operand = false;
  for (std::size_t at = 0; at < outline.size();) {
    const std::string_view piece = outline.substr(at, outline.find(' ', at) - at);
    const bool is_operand = piece.find_first_not_of(kArithmeticSigns) != std::string_view::npos;
    const bool is_option = piece.starts_with('-') && at != 0 && piece.size() > 1 && !is_digit(piece[1]);
    if (is_operand && (follows_operand || is_option || piece.starts_with('/'))) return false;
    follows_operand = is_operand && !piece.ends_with(',') && !piece.ends_with('=');
    at += piece.size() + 1;
  }
  return has_any_of(outline, "=<>%+![") || outline.find("--") != std::string_view::npos;
}

bool is_no_program(const Token& name) {
  return name.shape == "[[" || name.shape == "{" || name.shape == "function" || name.shape == "select" ||
         (assignment_length(name.shape, Dialect::bash) != 0 && !has_any_of(name.text, "/"));
}

bool is_arithmetic_debris(const Node& command) {
  const Token& name = command.words.front();
  if (has_any_of(name.constants, "/")) return false;
  const bool is_number = std::all_of(name.constants.begin(), name.constants.end(), is_digit);
  return (is_number && command.words.size() == 1) || looks_like_arithmetic(command.outline);
}

bool is_test_debris(const Token& name) {
  return name.shape == "]]" || (name.shape.starts_with('-') && name.shape.size() == 2) ||
         (name.has_expansion && name.constants.empty());
}

}  // namespace

BashReading::BashReading(const Node& script, std::size_t line_size)
    : surroundings_(line_size + 1, Node::Kind::compound) {
  visit_nodes(script, [&](const Node& node) {
    if (!node.words.empty()) commands_.emplace(node.end, node.spelling);
    if (node.kind != Node::Kind::test && node.kind != Node::Kind::arithmetic) return;
    for (std::size_t at = node.begin; at < std::max(node.end, node.begin + 1); ++at)
      surroundings_[at] = node.kind;
  });
}

bool BashReading::has(const Node& command) const {
  return commands_.contains({command.end, command.spelling}) ||
         commands_.contains({command.end, without_time(command.spelling)});
}

bool BashReading::lacks_any_of(const Node& dash_script) const {
  bool lacks = false;
  visit_nodes(dash_script, [&](const Node& node) {
    lacks = lacks || (!node.words.empty() && !has(node) && !is_debris(node));
  });
  return lacks;
}

bool BashReading::is_debris(const Node& command) const {
  if (has(command)) return false;
  const Token& name = command.words.front();
  if (is_no_program(name)) return true;
  if (name.shape == "time" && (command.words.size() == 1 || is_no_program(command.words[1]))) return true;
  if (command.words.size() == 1 && assignment_length(name.shape, Dialect::bash) != 0) return true;
  const Node::Kind around = surroundings_[command.begin];
  return (around == Node::Kind::test && is_test_debris(name)) ||
         (around == Node::Kind::arithmetic && is_arithmetic_debris(command));
}

}  // namespace licol::policy::shell
