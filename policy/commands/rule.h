// The text of a command rule, taken apart.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/model/policy.h"

namespace licol::policy::commands {

constexpr std::size_t kMostRuleStages = 8;

// One word of a rule.
struct Pattern {
  std::vector<std::string> pieces{""};  // A wildcard stands between each two.

  [[nodiscard]] bool matches(std::string_view word) const;
  [[nodiscard]] bool is_literal() const { return pieces.size() == 1; }
  [[nodiscard]] bool is_lone_wildcard() const { return pieces == std::vector<std::string>(2); }

  // As one string, with NUL for each wildcard, so that it can be taken apart like a command's word.
  [[nodiscard]] std::string flat() const;
  [[nodiscard]] static Pattern from_flat(std::string_view flat);
};

// What a rule says of one command.
struct RuleCommand {
  std::vector<Pattern> words;  // The program first.
  bool is_closed = false;      // Nothing may follow.
};

// One stage, or those of a pipeline.
Result<std::vector<RuleCommand>> parse_rule(std::string_view text, const Origin& origin);

// The rule that names these very words and no others.
[[nodiscard]] std::string exact_rule(std::span<const std::string> words);

}  // namespace licol::policy::commands
