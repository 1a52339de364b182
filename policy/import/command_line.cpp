#include "policy/import/command_line.h"

#include <algorithm>
#include <utility>

#include "policy/import/text_tools.h"
#include "policy/syntax/text.h"

namespace licol::policy::importing {
namespace {

bool comes_before_program(std::string_view word) {
  const std::size_t equals = word.find('=');
  if (equals != kAbsent && is_word(word.substr(0, equals), std::string{'_', kAnything})) return true;
  return is_among(word, {"{", "}", "!", "if", "then", "elif", "else", "fi", "while", "until", "do", "done"});
}

class Splitter {
 public:
  Splitter(std::string_view text, bool quotes_hide_wildcards)
      : rest_(text), quotes_hide_wildcards_(quotes_hide_wildcards) {}

  CommandLine run() {
    while (!rest_.empty()) {
      const char c = rest_.front();
      rest_.remove_prefix(1);
      if (quote_ == 0) {
        read_bare(c);
      } else {
        read_quoted(c);
      }
    }
    if (quote_ != 0) add_unknown();
    end_pipeline();
    if (line_.pipelines.size() != 1) line_.is_plain = false;
    return std::move(line_);
  }

 private:
  void read_bare(char c) {
    if (c == ' ' || c == '\t') {
      end_word();
    } else if (c == '"' || c == '\'') {
      quote_ = c;
      has_word_ = true;
    } else if (c == '\\') {
      if (!take_start(rest_, "\n")) add_escaped();
    } else if (c == '|' && !rest_.starts_with('|')) {
      take_start(rest_, "&");
      end_stage();
      if (pipeline_.empty() || trimmed(rest_).empty()) line_.is_plain = false;
    } else if (c == '<' || c == '>') {
      start_redirection();
    } else if (std::string_view(";&|()`\r\n").find(c) != kAbsent) {
      line_.is_plain = false;
      end_pipeline();
    } else if (c == '#' && !has_word_) {
      line_.is_plain = false;
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    } else if (starts_expansion(c)) {
      add_unknown();
    } else {
      add(c == '*' ? kAnything : c);
    }
  }

  void read_quoted(char c) {
    if (c == quote_) {
      quote_ = 0;
    } else if (quote_ == '"' && c == '\\' && rest_.find_first_of("\"\\$`*") == 0) {
      add_escaped();
    } else if (quote_ == '"' && starts_expansion(c)) {
      add_unknown();
    } else {
      add(c == '*' && !quotes_hide_wildcards_ ? kAnything : c);
    }
  }

  [[nodiscard]] bool starts_expansion(char c) const {
    return c == '`' || (c == '$' && is_word(rest_.substr(0, 1), "_{(@?!#$"));
  }

  void add(char c) {
    has_word_ = true;
    if (!word_.ends_with(kAnything) || (c != kAnything && !is_unknown_)) word_ += c;
  }

  void add_escaped() {
    add(rest_.empty() ? '\\' : rest_.front());
    if (!rest_.empty()) rest_.remove_prefix(1);
  }

  // A wildcard stands for the rest of this word.
  void add_unknown() {
    add(kAnything);
    is_unknown_ = true;
    line_.is_plain = false;
  }

  void start_redirection() {
    if (word_.size() == 1 && word_[0] >= '0' && word_[0] <= '9') has_word_ = false;
    end_word();
    rest_.remove_prefix(std::min(rest_.find_first_not_of("<>&|"), rest_.size()));
    is_target_ = true;
    line_.is_plain = false;
  }

  void end_word() {
    std::string word = std::exchange(word_, {});
    is_unknown_ = false;
    if (!std::exchange(has_word_, false) || std::exchange(is_target_, false)) return;
    if (stage_.empty() && (word.empty() || comes_before_program(word))) {
      line_.is_plain = false;
    } else {
      stage_.push_back(std::move(word));
    }
  }

  void end_stage() {
    end_word();
    is_target_ = false;
    if (!stage_.empty()) pipeline_.push_back(std::exchange(stage_, {}));
  }

  void end_pipeline() {
    end_stage();
    if (!pipeline_.empty()) line_.pipelines.push_back(std::exchange(pipeline_, {}));
  }

  std::string_view rest_;
  bool quotes_hide_wildcards_;
  char quote_ = 0;
  std::string word_;
  bool has_word_ = false;  // Also for an empty one in quotes.
  bool is_unknown_ = false;
  bool is_target_ = false;  // Of a redirection.
  PipelineCommand stage_;
  Pipeline pipeline_;
  CommandLine line_;
};

// A rule takes a bare comma after a word for a slip, and likewise an equals sign in its program.
std::string spell_literal(std::string_view text, bool is_program) {
  const bool seems_a_slip = text.ends_with(',') || (is_program && contains(text, "="));
  if (!seems_a_slip && text.find_first_of(" \t\r\n'\"\\*$|;&<>()`#") == kAbsent) return std::string(text);
  std::string spelled = "'";
  for (const char c : text) spelled += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return spelled + "'";
}

}  // namespace

std::string spell_word(std::string_view word, bool is_program) {
  if (word.empty()) return "''";
  std::string spelled;
  for (std::size_t at = word.find(kAnything); at != kAbsent; at = word.find(kAnything)) {
    spelled += spell_literal(word.substr(0, at), is_program) + "*";
    word.remove_prefix(at + 1);
  }
  return spelled + spell_literal(word, is_program);
}

CommandLine split_command(std::string_view text, bool quotes_hide_wildcards) {
  return Splitter(text, quotes_hide_wildcards).run();
}

std::string spell_pipeline(const Pipeline& pipeline) {
  std::vector<std::string> stages;
  for (PipelineCommand words : pipeline) {
    for (std::string& word : words) word = spell_word(word, &word == words.data());
    stages.push_back(joined(words, " "));
  }
  return joined(stages, " | ");
}

}  // namespace licol::policy::importing
