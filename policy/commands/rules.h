// The policy's answers about commands. Everything here is pure.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "policy/commands/typed_line.h"
#include "policy/decide.h"

namespace licol::policy::commands {

struct Ruling : Decision {
  std::string reason;  // The rule's own, or why it was taken to match. May be empty.
  Words words;         // The command, as the rule saw it.
  Remedy remedy;
  bool is_stock_question = false;  // Also if `approved` has answered it.
  bool waits_for_exec = false;     // The question is put when it really runs, with its real arguments.
};

// Rules for typed lines alone that hold at any depth for one line, as its words do not show what it runs.
using Deepened = std::set<std::size_t>;

struct TypedRuling {
  std::vector<Ruling> parts;  // The strictest first. A part that needs no rule has none.
  Deepened deepened;

  [[nodiscard]] Verdict verdict() const { return parts.empty() ? Verdict::allow : parts.front().verdict; }
};

class Rules {
 public:
  // Entries that do not parse were refused when the policy was loaded.
  explicit Rules(const Commands& commands);

  // `words` are a program and its arguments. A line for a shell is among those, as in `sh -c LINE`.
  [[nodiscard]] TypedRuling judge_typed(std::span<const std::string> words) const;
  [[nodiscard]] TypedRuling judge_line(const std::string& line) const;

  [[nodiscard]] bool watches_exec(const Deepened& deepened) const;
  // False if no rule holds for this program itself, whatever its arguments.
  [[nodiscard]] bool names_program(std::string_view program, const Deepened& deepened) const;
  // A denial, or each question, or nothing. A question that is answered in advance is an allow.
  [[nodiscard]] std::vector<Ruling> judge_exec(std::span<const std::string> words,
                                               const Deepened& deepened) const;

 private:
  struct Rule {
    Verdict verdict;
    Setting<CommandEntry> written;
    std::vector<Matcher> stages;

    [[nodiscard]] bool is_pipe() const { return stages.size() > 1; }
  };

  static void compile(const CommandEntries& entries, Verdict verdict, std::vector<Rule>& rules);
  [[nodiscard]] static const Rule* first_to_allow(const std::vector<Rule>& rules, const Part& part);
  [[nodiscard]] bool holds_at_exec(std::size_t rule, const Deepened& deepened) const;
  // An allow, if the rule asks and `approved` has the answer.
  [[nodiscard]] Ruling ruling_of(const Rule& rule, const Subject& subject) const;
  [[nodiscard]] std::optional<Ruling> judge_by_allows(const Part& part) const;
  void judge_part(const Part& part, bool is_whole_command, TypedRuling& ruling) const;
  void judge_pipe(const Rule& rule, const TypedLine& line, TypedRuling& ruling) const;
  void judge_gaps(const TypedLine& line, std::span<const std::string> words, TypedRuling& ruling) const;

  Setting<Verdict> otherwise_;
  std::vector<Rule> refusing_;  // Those that deny, and then those that ask.
  std::vector<Rule> allow_;
  std::vector<Rule> approved_;
  std::optional<Setting<std::vector<Rule>>> bound_;
};

}  // namespace licol::policy::commands
