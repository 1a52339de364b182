// Subshells, groups, conditionals, loops, (( )) and [[ ]].
#include <algorithm>
#include <array>

#include "policy/shell/reader.h"
#include "policy/shell/shape.h"

namespace licol::policy::shell {
namespace {

bool is_unary_test(std::string_view shape) {
  return shape.size() == 2 && shape[0] == '-' && is_one_of(shape[1], "abcdefghknoprstuvwxzGLNORS");
}

}  // namespace

std::optional<Node> Reader::read_compound() {
  static constexpr std::array kOpeners{"{", "case", "for", "if", "until", "while"};
  skip_blanks();
  if (cursor_.peek() != '(' && !(is_bash() && (sees_keyword("[[") || sees_keyword("select"))) &&
      std::none_of(kOpeners.begin(), kOpeners.end(), [&](const char* word) { return sees_keyword(word); }))
    return std::nullopt;
  const Level level(reading_);
  Node node{.begin = place()};
  if (cursor_.take("(")) {
    read_parenthesized(node);
  } else if (take_keyword("{")) {
    read_body(node);
    expect_keyword("}");
  } else if (take_keyword("if")) {
    read_if(node);
  } else if (take_keyword("while") || take_keyword("until")) {
    read_body(node);
    read_loop_body(node);
  } else if (take_keyword("for") || take_keyword("select")) {
    read_for(node);
  } else if (take_keyword("case")) {
    read_case(node);
  } else {
    read_test(node);
  }
  node.end = place();
  do skip_blanks();
  while (read_redirection(node));
  return node;
}

void Reader::read_parenthesized(Node& node) {
  const bool is_doubled = is_bash() && cursor_.peek() == '(';
  if (Token expression; is_doubled && read_arithmetic(expression)) {
    node.kind = Node::Kind::arithmetic;
    return node.operands.push_back(std::move(expression));
  }
  const int loose = reading_.loose_parentheses;
  read_body(node);
  if (!take_operator(")")) throw Malformed{};
  if (is_doubled && loose != reading_.loose_parentheses) throw Refused{};
}

void Reader::read_if(Node& node) {
  do {
    read_body(node);
    expect_keyword("then");
    read_body(node);
  } while (take_keyword("elif"));
  if (take_keyword("else")) read_body(node);
  expect_keyword("fi");
}

void Reader::read_loop_body(Node& node) {
  expect_keyword("do");
  read_body(node);
  expect_keyword("done");
}

void Reader::read_for(Node& node) {
  if (is_bash() && take_operator("(")) {
    if (cursor_.peek() != '(' || !read_arithmetic(node.operands.emplace_back())) throw Malformed{};
  } else {
    const Token name = read_operand();
    if (name_length(name.shape) != name.shape.size()) throw Refused{};
    skip_newlines();
    if (take_keyword("in")) {
      for (skip_blanks(); sees_word(); skip_blanks()) node.operands.push_back(read_operand());
    }
  }
  take_operator(";");
  skip_newlines();
  if (!take_keyword("{")) return read_loop_body(node);
  read_body(node);
  expect_keyword("}");
}

void Reader::read_case(Node& node) {
  ++reading_.loose_parentheses;
  node.operands.push_back(read_operand());
  skip_newlines();
  expect_keyword("in");
  for (skip_newlines(); !take_keyword("esac"); skip_newlines()) {
    take_operator("(");
    do {
      // Dash takes an operator for a pattern, and inside $(...) bash takes `(esac)` for the end.
      if (sees_keyword("esac") || !sees_word()) throw Refused{};
      node.operands.push_back(read_operand());
    } while (take_operator("|"));
    if (!take_operator(")")) throw Malformed{};
    read_list(node);
    if (is_bash() && (take_operator(";;&") || take_operator(";&"))) continue;
    if (!take_operator(";;")) return expect_keyword("esac");
  }
}

void Reader::read_test(Node& node) {
  node.kind = Node::Kind::test;
  expect_keyword("[[");
  int open = 0;
  do {
    for (skip_newlines();; skip_newlines()) {
      if (cursor_.sees("!(")) throw Refused{};  // A pattern, if extglob is set.
      if (take_keyword("!")) continue;
      if (!take_operator("(")) break;
      ++open;
    }
    read_comparison(node);
    for (skip_newlines(); open > 0 && take_operator(")"); skip_newlines()) --open;
  } while (take_operator("&&") || take_operator("||"));
  if (open != 0) throw Malformed{};
  expect_keyword("]]");
}

void Reader::read_comparison(Node& node) {
  static constexpr std::array kOrders{"-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef"};
  const auto read_side = [&](Grouping grouping) {
    if (sees_keyword("]]")) throw Malformed{};
    node.operands.push_back(read_word(grouping));
    // A regular expression is never taken for a number, and often has both brackets and backticks.
    if (grouping != Grouping::regex && hides_command_in_subscript(node.operands.back())) throw Refused{};
  };
  read_side(Grouping::none);
  if (is_unary_test(node.operands.back().shape)) return read_side(Grouping::none);
  if (take_keyword("=~")) return read_side(Grouping::regex);
  if (take_keyword("==") || take_keyword("!=") || take_keyword("=")) return read_side(Grouping::pattern);
  if (std::any_of(kOrders.begin(), kOrders.end(), [&](const char* word) { return take_keyword(word); }) ||
      (!sees_word() && (cursor_.take("<") || cursor_.take(">"))))
    read_side(Grouping::none);
}

}  // namespace licol::policy::shell
