#include "policy/commands/rule.h"

#include <optional>
#include <utility>

#include "policy/syntax/text.h"

namespace licol::policy::commands {
namespace {

constexpr std::string_view kBlanks = " \t";

class RuleReader {
 public:
  RuleReader(std::string_view text, const Origin& origin) : text_(text), origin_(origin) {}

  Result<std::vector<RuleCommand>> read() {
    for (; at_ < text_.size(); ++at_) TRY(take(text_[at_]));
    end_word();
    if (stages_.size() > kMostRuleStages) return bad("has more than 8 stages", "name only those that matter");
    for (const RuleCommand& stage : stages_) {
      if (stage.words.empty() || stage.words.front().flat().empty())
        return bad("lacks a program's name", R"(write it like "git push" or "curl * | sh")");
    }
    return std::move(stages_);
  }

 private:
  [[nodiscard]] tl::unexpected<Error> bad(std::string_view fault, const char* remedy) const {
    return refuse(origin_, "the rule " + excerpt(text_) + " " + std::string(fault), remedy);
  }

  Result<> take(char next) {
    const std::string_view rest = text_.substr(at_);
    if (kBlanks.find(next) != std::string_view::npos) {
      end_word();
    } else if (std::string_view(";&<>()`\n\r").find(next) != std::string_view::npos ||
               rest.starts_with("||")) {
      return bad("holds more than one command's words",
                 "write one command in each entry, without Bash(...), and quote ; & < > ( )");
    } else if (next == '|') {
      end_word();
      stages_.emplace_back();
    } else if (next == '$' && ends_stage(rest.substr(1))) {
      stages_.back().is_closed = true;
    } else if (next == '=' && stages_.back().words.empty()) {
      return bad("starts with an assignment", "leave that out: a rule holds whatever is assigned");
    } else if (rest.starts_with(", ")) {
      return bad("may be several rules with a comma between", "give each its own quotes, or quote the comma");
    } else if (next == '*') {
      word().pieces.emplace_back();
    } else if (next == '\'' || next == '"') {
      return take_quoted(next);
    } else if (is_from_a_word_processor(rest)) {
      return bad("holds a typographic dash, quote or space", "type it in plain ASCII, or put it in quotes");
    } else {
      if (next == '\\' && ++at_ == text_.size()) return bad("ends in a backslash", "remove or double it");
      word().pieces.back() += text_[at_];
    }
    return {};
  }

  Result<> take_quoted(char mark) {
    std::string& piece = word().pieces.back();
    for (++at_; at_ < text_.size() && text_[at_] != mark; ++at_) {
      const std::string_view rest = text_.substr(at_);
      if (mark == '"' && (rest.starts_with("\\\"") || rest.starts_with("\\\\"))) ++at_;
      piece += text_[at_];
    }
    if (at_ == text_.size()) return bad("has a quote that is not closed", "close it");
    return {};
  }

  // Such a rule would look right and never match.
  static bool is_from_a_word_processor(std::string_view text) {
    for (const char* mark :
         {"\u00a0", "\u200b", "\u2013", "\u2014", "\u2018", "\u2019", "\u201c", "\u201d"}) {
      if (text.starts_with(mark)) return true;
    }
    return false;
  }

  static bool ends_stage(std::string_view rest) {
    const std::size_t next = rest.find_first_not_of(kBlanks);
    return next == std::string_view::npos || rest[next] == '|';
  }

  Pattern& word() { return word_ ? *word_ : word_.emplace(); }

  void end_word() {
    if (word_) stages_.back().words.push_back(*std::exchange(word_, std::nullopt));
  }

  std::string_view text_;
  const Origin& origin_;
  std::size_t at_ = 0;
  std::optional<Pattern> word_;
  std::vector<RuleCommand> stages_{1};
};

}  // namespace

bool Pattern::matches(std::string_view word) const {
  if (is_literal()) return word == pieces.front();
  if (!word.starts_with(pieces.front())) return false;
  word.remove_prefix(pieces.front().size());
  for (const std::string& piece : std::span(pieces).subspan(1, pieces.size() - 2)) {
    const std::size_t found = word.find(piece);
    if (found == std::string_view::npos) return false;
    word.remove_prefix(found + piece.size());
  }
  return word.ends_with(pieces.back());
}

std::string Pattern::flat() const {
  std::string text;
  for (const std::string& piece : pieces) text.append(piece) += '\0';
  text.pop_back();
  return text;
}

Pattern Pattern::from_flat(std::string_view flat) {
  Pattern pattern;
  for (const char next : flat) {
    if (next == '\0') {
      pattern.pieces.emplace_back();
    } else {
      pattern.pieces.back() += next;
    }
  }
  return pattern;
}

Result<std::vector<RuleCommand>> parse_rule(std::string_view text, const Origin& origin) {
  return RuleReader(text, origin).read();
}

std::string exact_rule(std::span<const std::string> words) {
  return as_typed(words) + '$';
}

}  // namespace licol::policy::commands
