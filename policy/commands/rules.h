// The policy's answers about commands. Everything here is pure.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "policy/commands/typed_line.h"
#include "policy/model/decision.h"

namespace licol::policy::commands {

struct CommandRuling : Decision {
  std::string reason;  // The rule's own, or why it was taken to match. May be empty.
  Words words;         // The command, as the rule saw it.
  Remedy remedy;
  bool is_stock_question = false;  // Also if `approved` has answered it.
  bool waits_for_exec = false;     // The question is put when it really runs, with its real arguments.
};

// Rules for typed lines alone that hold at any depth for one line, as its words do not show what it runs.
using ExecTimeRules = std::set<std::size_t>;

struct LineRuling {
  std::vector<CommandRuling> parts;  // The strictest first. A part that needs no rule has none.
  ExecTimeRules exec_time_rules;

  [[nodiscard]] Verdict verdict() const { return parts.empty() ? Verdict::allow : parts.front().verdict; }
};

class Rules {
 public:
  // Entries that do not parse were refused when the policy was loaded.
  explicit Rules(const Commands& commands);

  // `words` are a program and its arguments. A line for a shell is among those, as in `sh -c LINE`.
  [[nodiscard]] LineRuling judge_typed(std::span<const std::string> words) const;
  [[nodiscard]] LineRuling judge_line(const std::string& line) const;

  [[nodiscard]] bool watches_exec(const ExecTimeRules& exec_time_rules) const;
  // False if no rule holds for this program itself, whatever its arguments.
  [[nodiscard]] bool names_program(std::string_view program, const ExecTimeRules& exec_time_rules) const;
  // A denial, or each question, or nothing. A question that is answered in advance is an allow.
  [[nodiscard]] std::vector<CommandRuling> judge_exec(std::span<const std::string> words,
                                                      const ExecTimeRules& exec_time_rules) const;

 private:
  struct Rule {
    Verdict verdict;
    Setting<CommandEntry> written;
    std::vector<Matcher> stages;

    [[nodiscard]] bool is_pipe() const { return stages.size() > 1; }
  };

  static void compile(const CommandEntries& entries, Verdict verdict, std::vector<Rule>& rules);
  [[nodiscard]] static const Rule* first_to_allow(const std::vector<Rule>& rules, const LinePart& part);
  [[nodiscard]] bool holds_at_exec(std::size_t rule, const ExecTimeRules& exec_time_rules) const;
  // An allow, if the rule asks and `approved` has the answer.
  [[nodiscard]] CommandRuling ruling_of(const Rule& rule, const PreparedCall& subject) const;
  [[nodiscard]] std::optional<CommandRuling> judge_by_allows(const LinePart& part) const;
  void judge_part(const LinePart& part, bool is_whole_command, LineRuling& ruling) const;
  void judge_pipe(const Rule& rule, const TypedLine& line, LineRuling& ruling) const;
  void judge_gaps(const TypedLine& line, std::span<const std::string> words, LineRuling& ruling) const;

  Setting<Verdict> otherwise_;
  std::vector<Rule> refusing_;  // Those that deny, and then those that ask.
  std::vector<Rule> allow_;
  std::vector<Rule> approved_;
  std::optional<Setting<std::vector<Rule>>> bound_;
};

}  // namespace licol::policy::commands
