// What stands between commands: blanks, comments, newlines, keywords, lists and pipelines.
#include <algorithm>
#include <array>
#include <utility>

#include "policy/shell/parser.h"
#include "policy/shell/reader.h"

namespace licol::policy::shell {

Reader::Level::Level(Reading& reading) : reading_(reading) {
  if (reading_.depth == kDeepestNesting) throw Refused{};
  ++reading_.depth;
}

void Reader::skip_blanks() {
  char c = cursor_.peek();
  for (; c == ' ' || c == '\t'; c = cursor_.peek()) cursor_.take();
  if (c != '#') return;
  cursor_.take_raw_until('\n');
  ++reading_.loose_parentheses;
}

bool Reader::take_newline() {
  if (!take_operator("\n")) return false;
  if (substitution_.outer_document_waits)
    throw Refused{};  // Whether it starts here depends on the shell's version.
  for (const AwaitedDocument& document : std::exchange(awaited_, {})) read_document(document);
  return true;
}

void Reader::skip_newlines() {
  while (take_newline()) {
  }
}

bool Reader::take_operator(std::string_view text) {
  skip_blanks();
  return cursor_.take(text);
}

bool Reader::take_keyword(std::string_view keyword) {
  return sees_keyword(keyword) && cursor_.take(keyword);
}

bool Reader::sees_keyword(std::string_view keyword) {
  skip_blanks();
  Cursor ahead = cursor_;
  return ahead.take(keyword) && ends_word(ahead.peek()) && !ahead.sees("<(") && !ahead.sees(">(");
}

void Reader::expect_keyword(std::string_view keyword) {
  if (!take_keyword(keyword)) throw Malformed{};
}

bool Reader::sees_end_of_list() {
  static constexpr std::array kClosers{"}", "do", "done", "elif", "else", "esac", "fi", "then"};
  skip_blanks();
  return cursor_.peek() == kEnd || is_one_of(cursor_.peek(), ");") ||
         std::any_of(kClosers.begin(), kClosers.end(), [&](const char* word) { return sees_keyword(word); });
}

bool Reader::take_separator() {
  skip_blanks();
  return !cursor_.sees(";;") && !cursor_.sees(";&") && (cursor_.take(";") || cursor_.take("&"));
}

void Reader::read_lines(Node& script) {
  for (skip_newlines(); cursor_.peek() != kEnd; skip_newlines()) {
    Node line;
    for (bool is_complete = false; !is_complete;) {
      read_and_or(line);
      const bool is_separated = take_separator();
      is_complete = take_newline() || cursor_.peek() == kEnd;
      if (!is_complete && !is_separated) throw Malformed{};
    }
    script.children.push_back(std::move(line));
  }
  if (is_bash() && !awaited_.empty()) throw Refused{};
}

void Reader::read_list(Node& parent) {
  bool follows_semicolon = false;
  for (skip_newlines(); !sees_end_of_list(); skip_newlines()) {
    // Bash 5.2 prints a substitution and reads it again, and so loses a `;` after a here-document.
    if (follows_semicolon && is_bash() && substitution_.is_open && substitution_.has_document)
      throw Refused{};
    read_and_or(parent);
    skip_blanks();
    follows_semicolon = cursor_.peek() == ';';
    if (!take_separator() && !take_newline()) return;
  }
}

void Reader::read_body(Node& parent) {
  const std::size_t before = parent.children.size();
  read_list(parent);
  if (parent.children.size() == before) throw Malformed{};
}

void Reader::read_and_or(Node& parent) {
  parent.children.push_back(read_pipeline());
  while (take_operator("&&") || take_operator("||")) {
    skip_newlines();
    parent.children.push_back(read_pipeline());
  }
}

void Reader::skip_pipeline_keywords() {
  while (true) {
    skip_blanks();
    if (is_bash() && cursor_.sees("!(")) throw Refused{};  // A pattern, if extglob is set.
    if (take_keyword("!")) continue;
    if (!is_bash() || !take_keyword("time")) return;
    take_keyword("-p");
    take_keyword("--");
  }
}

Node Reader::read_pipeline() {
  skip_pipeline_keywords();
  Node pipeline{.kind = Node::Kind::pipeline};
  pipeline.children.push_back(read_command());
  for (skip_blanks(); !cursor_.sees("||") && cursor_.take("|"); skip_blanks()) {
    if (is_bash()) cursor_.take("&");
    skip_newlines();
    pipeline.children.push_back(read_command());
  }
  if (pipeline.children.size() == 1) return std::move(pipeline.children.front());
  return pipeline;
}

}  // namespace licol::policy::shell
