// A line as one shell reads it.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace licol::policy::shell {

enum class Dialect { bash, dash };

// Stands in a shape for whatever is quoted or expanded. No line holds one.
constexpr char kCovered = '\0';

struct Node;

struct Token {
  std::string text;       // As in Word.
  std::string shape;      // The characters that can be syntax, with kCovered between them.
  std::string constants;  // The text without the expansions.
  bool has_expansion = false;
  std::vector<Node> substitutions;

  void add_bare(char c) {
    text += c;
    shape += c;
    constants += c;
  }

  void add_quoted(char c) {
    text += c;
    constants += c;
    cover();
  }

  void cover() {
    if (!shape.ends_with(kCovered)) shape += kCovered;
  }
};

struct Redirection {
  std::shared_ptr<Token> target;  // Shared, because a here-document is filled in at the end of its line.
  bool replaces_input = false;
  bool is_text = false;  // A here-document or a here-string.
};

struct Node {
  enum class Kind { simple, pipeline, compound, test, arithmetic };

  Kind kind = Kind::compound;
  bool reads_writer = false;  // It is the inside of >(...).
  // Its place in the line. For all that is in backticks or a here-document, both are the place of those.
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string spelling;  // A simple command's words as they were written.
  std::string outline;   // The shapes of its words and redirections.
  std::vector<Token> words;
  std::vector<Token> operands;  // Expanded, but no command's words: assignments, patterns, a loop's items.
  std::vector<Redirection> redirections;
  std::vector<Node> children;
};

}  // namespace licol::policy::shell
