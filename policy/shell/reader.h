// Recursive descent over one text: the line, or what stands in backticks or in a here-document.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/shell/cursor.h"
#include "policy/shell/syntax.h"

namespace licol::policy::shell {

// Thrown where the shell would stop too.
struct Malformed {};
// Thrown where the shell may go on, in a way that is not known here.
struct Refused {};

// What all the readers of one line share.
struct Reading {
  Dialect dialect = Dialect::bash;
  int depth = 0;
  int second_tries = 0;
  // Counts the places where a parenthesis may have no partner. Bash finds the end of some constructs by
  // counting, and then disagrees with its own grammar.
  int loose_parentheses = 0;
};

class Reader {
 public:
  Reader(std::string_view text, Reading& reading, std::optional<std::size_t> place = {})
      : cursor_(text), reading_(reading), place_(place) {}

  // Adds each line of commands once it is complete, since a shell runs it before it reads the next.
  void read_lines(Node& script);

 private:
  // `reparsed` is a quoted ${...} or arithmetic, where bash removes quotes and then reads the text again.
  enum class Quoting { none, double_quotes, document, reparsed };
  enum class Grouping { none, pattern, regex };

  struct AwaitedDocument {
    std::shared_ptr<Token> body;
    std::string delimiter;
    bool is_quoted = false;
    bool strips_tabs = false;
  };

  // The innermost $(...), <(...) or >(...).
  struct Substitution {
    bool is_open = false;
    bool has_document = false;
    bool outer_document_waits = false;
  };

  class Level {
   public:
    explicit Level(Reading& reading);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --reading_.depth; }

   private:
    Reading& reading_;
  };

  [[nodiscard]] bool is_bash() const { return reading_.dialect == Dialect::bash; }
  [[nodiscard]] std::size_t place() const { return place_.value_or(cursor_.offset()); }

  // lists.cpp
  void skip_blanks();
  bool take_newline();
  void skip_newlines();
  bool take_operator(std::string_view text);
  bool take_keyword(std::string_view keyword);
  bool sees_keyword(std::string_view keyword);
  void expect_keyword(std::string_view keyword);
  bool sees_end_of_list();
  bool take_separator();
  void read_list(Node& parent);
  void read_body(Node& parent);
  void read_and_or(Node& parent);
  void skip_pipeline_keywords();
  Node read_pipeline();

  // commands.cpp
  Node read_command();
  Node read_simple_command();
  void read_command_word(Node& command);
  void read_array(Token& assignment);
  bool take_empty_parentheses();
  Node read_function_body(const Token& name);

  // compounds.cpp
  std::optional<Node> read_compound();
  void read_parenthesized(Node& node);
  void read_if(Node& node);
  void read_loop_body(Node& node);
  void read_for(Node& node);
  void read_case(Node& node);
  void read_test(Node& node);
  void read_comparison(Node& node);

  // redirections.cpp
  bool read_redirection(Node& node);
  std::string take_descriptor();
  std::string take_document(const AwaitedDocument& document);
  void read_document(const AwaitedDocument& document);

  // words.cpp
  bool sees_process_substitution();
  bool sees_word();
  Token read_word(Grouping grouping = Grouping::none);
  Token read_operand();
  void read_word_part(Token& token);
  std::string_view take_single_quoted();
  std::string take_dollar_quoted();
  void read_double_quoted(Token& token, Quoting quoting);
  void read_quoted_part(Token& token, Quoting quoting);

  // expansions.cpp
  bool read_expansion(Token& token, Quoting quoting);
  bool read_after_dollar(Token& token, Quoting quoting);
  void read_substitution(Token& token, bool reads_writer = false);
  void read_backticks(Token& token, Quoting quoting);
  void read_dollar_parentheses(Token& token);
  bool read_arithmetic(Token& token);
  char take_parameter_name();
  void read_parameter(Token& token, Quoting quoting);
  void read_inner_part(Token& token, Quoting quoting, std::string_view unsafe_in_quotes);

  Cursor cursor_;
  Reading& reading_;
  std::optional<std::size_t> place_;
  std::vector<AwaitedDocument> awaited_;
  Substitution substitution_;
};

}  // namespace licol::policy::shell
