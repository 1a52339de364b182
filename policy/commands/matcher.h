// Holds one stage of a rule against one call.
#pragma once

#include <cstdint>
#include <vector>

#include "policy/commands/arguments.h"
#include "policy/commands/call.h"
#include "policy/commands/rule.h"

namespace licol::policy::commands {

// Which options take a value is seldom known. A rule that allows must match however the program reads them,
// and any other if it might.
enum class OnAmbiguity : std::uint8_t { matches, fails };

// A call, prepared once for all the rules that will see it.
struct PreparedCall {
  explicit PreparedCall(ProgramCall made);

  ProgramCall call;
  Words names;
  Arguments arguments;
};

class Matcher {
 public:
  Matcher(const RuleCommand& stage, OnAmbiguity on_ambiguity);

  [[nodiscard]] bool names_program(const Words& names) const;
  [[nodiscard]] bool matches(const PreparedCall& subject) const;

  [[nodiscard]] const Pattern& program() const { return program_; }
  [[nodiscard]] bool has_words() const { return !options_.empty() || !operands_.empty() || is_closed_; }

 private:
  struct Wanted {
    Pattern pattern;
    Operand::Role role;
    std::string option;
  };

  void add_other_readings(ProgramCall written);
  [[nodiscard]] bool is_program(const Words& names) const;
  [[nodiscard]] bool has_options(const PreparedCall& subject) const;
  [[nodiscard]] bool has_other_options(const PreparedCall& subject) const;
  // With `floats`, a word after an option in the rule is taken for its value, wherever that option stands.
  [[nodiscard]] bool has_operands(const PreparedCall& subject, bool floats) const;
  [[nodiscard]] bool has_in_order(const std::vector<const Wanted*>& wanted,
                                  const std::vector<const Operand*>& operands) const;
  [[nodiscard]] bool takes(const Wanted& wanted, const Operand& operand) const;

  OnAmbiguity on_ambiguity_;
  bool is_closed_;
  bool has_lone_wildcard_ = false;
  Pattern program_;
  std::vector<Pattern> options_;
  std::vector<Wanted> operands_;
  std::vector<Matcher> other_readings_;
};

}  // namespace licol::policy::commands
