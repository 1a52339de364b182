#include "policy/commands/typed_line.h"

#include <algorithm>

#include "policy/syntax/text.h"

namespace licol::policy::commands {
namespace {

using Gap = TypedLine::Gap;
using ShellWords = std::vector<shell::Word>;

constexpr std::string_view kHarmlessBuiltins =
    "cd pushd popd pwd export declare typeset local readonly unset set shopt shift umask : true false test [ "
    "exit return break continue wait read";
constexpr std::string_view kOtherBuiltins =
    "echo printf kill eval exec source . trap alias command builtin ulimit enable hash type";
constexpr int kMostHandovers = 16;

// To dash these are commands, and it runs whatever stands inside.
bool has_bash_tests(std::string_view text) {
  for (std::size_t at = text.find("(("); at != std::string_view::npos; at = text.find("((", at + 2)) {
    if (at == 0 || text[at - 1] != '$') return true;
  }
  for (std::size_t at = text.find("[["); at != std::string_view::npos; at = text.find("[[", at + 2)) {
    if (!text.substr(at).starts_with("[[:")) return true;
  }
  return false;
}

class LineReader {
 public:
  TypedLine read(std::span<const std::string> words) {
    shell::Command command;
    for (const std::string& word : words) command.words.push_back({word});
    add(command, false, 0);
    return std::move(line_);
  }

 private:
  void note(Gap gap) { line_.gap = std::max(line_.gap, gap); }

  // Adds the command's own part, and then those of what it hands on.
  void add(shell::Command command, bool is_in_shell, int depth) {
    LinePart part{.fed_by = command.fed_by};
    WrapperInfo wrapping;
    for (;; ++depth) {
      Words words;
      for (const shell::Word& word : command.words) words.push_back(word.text);
      part.has_unknown_program = part.has_unknown_program || !command.words.front().is_literal;
      part.has_unknown_words =
          part.has_unknown_words || !std::ranges::all_of(command.words, &shell::Word::is_literal);
      wrapping = depth < kMostHandovers ? wrapping_of(words) : WrapperInfo{};
      if (depth >= kMostHandovers) note(Gap::unreadable);
      part.layers.push_back({PreparedCall(call_of(words)), wrapping.is_bare});
      part.is_builtin = part.is_builtin || (is_in_shell && is_builtin(words.front()));
      part.needs_no_rule = is_in_shell && is_listed(kHarmlessBuiltins, words.front());
      if (words.front().ends_with("find") || wrapping.nested_commands.empty() ||
          wrapping.nested_commands.front().kind != NestedCommand::Kind::command) {
        break;
      }
      // The shell may split such a word into more, so that the command starts elsewhere.
      const auto own = std::span(command.words).first(wrapping.nested_commands.front().first);
      if (!std::ranges::all_of(own, &shell::Word::is_literal)) note(Gap::unseen);
      is_in_shell = is_in_shell && is_listed("command builtin", words.front());
      command.words = words_in(command.words, wrapping.nested_commands.front());
    }
    part.core = part.layers.size() - 1;
    for (ProgramCall& script : interpreted_by(part.layers.back().subject.call))
      part.layers.push_back({PreparedCall(std::move(script))});
    const std::size_t index = line_.parts.size();
    line_.parts.push_back(std::move(part));
    for (const NestedCommand& nested : wrapping.nested_commands) {
      const bool is_whole = hand_over(command, nested, depth + 1);
      line_.parts[index].needs_no_rule =
          is_whole && wrapping.is_bare && !line_.parts[index].has_unknown_program;
    }
  }

  static ShellWords words_in(const ShellWords& all, const NestedCommand& nested) {
    const auto some = std::span(all).subspan(nested.first, nested.last - nested.first);
    ShellWords words(some.begin(), some.end());
    if (nested.adds_words) words.push_back({"...", false});
    return words;
  }

  // Returns whether all that will run is now among the parts.
  bool hand_over(const shell::Command& command, const NestedCommand& nested, int depth) {
    ShellWords words = words_in(command.words, nested);
    if (nested.kind == NestedCommand::Kind::command) {
      add({std::move(words), std::nullopt, command.fed_by}, false, depth);
      return true;
    }
    if (nested.kind == NestedCommand::Kind::input && command.input) words = {*command.input};
    std::string text;
    for (const shell::Word& word : words) text.append(text.empty() ? "" : " ") += word.text;
    const bool is_known = !words.empty() && std::ranges::all_of(words, &shell::Word::is_literal) &&
                          (nested.kind == NestedCommand::Kind::line || command.words.size() == 1);
    has_met_dash_ =
        has_met_dash_ || is_listed("sh dash ash", call_of(Words{command.words.front().text}).words.front());
    const bool is_plain = is_known && !(has_met_dash_ && has_bash_tests(text));
    if (!is_plain) note(Gap::unseen);
    return add_line(text, command.fed_by, depth) && is_plain;
  }

  bool add_line(const std::string& text, const std::vector<shell::Range>& fed_from_outside, int depth) {
    // Each level may repeat the text of the one above several times.
    bytes_ += text.size();
    const auto commands = bytes_ > 4 * shell::kLongestLine ? std::nullopt : shell::parse(text);
    if (!commands) {
      note(Gap::unreadable);
      return false;
    }
    // A range may name commands that come later, so the parts get theirs once all have a place.
    std::vector<std::size_t> starts;
    for (const shell::Command& command : *commands) {
      starts.push_back(line_.parts.size());
      add({command.words, command.input, fed_from_outside}, true, depth);
    }
    starts.push_back(line_.parts.size());
    for (std::size_t at = 0; at < commands->size(); ++at) {
      for (const shell::Range& range : sources_of((*commands)[at])) {
        for (std::size_t part = starts[at]; part < starts[at + 1]; ++part)
          line_.parts[part].fed_by.push_back({starts[range.begin], starts[range.end]});
      }
    }
    return true;
  }

  // `sh -c "$(curl ...)"` and `sh <(curl ...)` are a pipe by other means.
  static std::vector<shell::Range> sources_of(const shell::Command& command) {
    std::vector<shell::Range> sources = command.fed_by;
    const auto add_source = [&](const shell::Word& word) {
      if (word.substituted.begin < word.substituted.end) sources.push_back(word.substituted);
    };
    if (command.input) add_source(*command.input);
    for (std::size_t at = 1; at < command.words.size() && sources.size() < 2 * shell::kDeepestNesting; ++at) {
      const std::string& before = command.words[at - 1].text;
      const bool is_code = before == "eval" || (before.starts_with('-') && before.ends_with('c'));
      if (is_code || command.words[at].text.starts_with("<(")) add_source(command.words[at]);
    }
    return sources;
  }

  TypedLine line_;
  std::size_t bytes_ = 0;
  bool has_met_dash_ = false;
};

}  // namespace

TypedLine read_typed(std::span<const std::string> words) {
  return LineReader().read(words);
}

bool is_builtin(std::string_view program) {
  return is_listed(kHarmlessBuiltins, program) || is_listed(kOtherBuiltins, program);
}

}  // namespace licol::policy::commands
