// Shell lines, and the rules on commands.
#include "policy/commands/rules.h"
#include "policy/shell/parser.h"
#include "target.h"

namespace licol::policy {
namespace {

using fuzz::check;

// Whatever the text, in single quotes it is one literal word.
void check_quoting(const std::string& text) {
  std::string line = "a '";
  for (const char c : text) line += c == '\'' ? "'\\''" : std::string(1, c);
  const auto commands = shell::parse(line + "'");
  check(commands && commands->size() == 1 && commands->front().words.size() == 2);
  check(commands->front().words[1].is_literal && commands->front().words[1].text == text);
}

void fuzz_shell(const std::string& input) {
  using namespace shell;
  const auto commands = parse(input);
  if (!commands) return;
  check(input.find('\0') == std::string::npos && commands->size() <= 2 * input.size());
  for (std::size_t at = 0; at < commands->size(); ++at) {
    const auto check_range = [&](Range range) {
      check(range.begin <= range.end && range.end <= commands->size() &&
            (at < range.begin || at >= range.end));
    };
    const auto check_word = [&](const Word& word) {
      check_range(word.substituted);
      check(!word.is_literal || word.substituted.begin == word.substituted.end);
      check(word.text.find('\0') == std::string::npos);
    };
    const Command& command = (*commands)[at];
    check(!command.words.empty() && command.fed_by.size() <= 4 * std::size_t{kDeepestNesting + 1});
    for (const Word& word : command.words) check_word(word);
    if (command.input) check_word(*command.input);
    for (const Range feeders : command.fed_by) check_range(feeders);
  }
  if (input.size() < kLongestLine / 8) check_quoting(input);
}

// The first line is a rule, and the rest is typed.
void fuzz_commands(const std::string& input) {
  using namespace commands;
  const std::string rule = input.substr(0, input.find('\n'));
  const std::string line = input.substr(rule.size());
  if (input.find('\0') != std::string::npos) return;
  Commands written{.deny = {{{"stub", true}}}};
  if (parse_rule(rule, {})) written.ask.push_back({{rule}});
  const Rules rules(written);
  const LineRuling ruling = rules.judge_line("stub" + line);
  check(ruling.verdict() == Verdict::deny ||
        !rules.judge_exec(Words{"stub"}, ruling.exec_time_rules).empty());
  const Words words{"program", rule, line};
  const Rules exact({.otherwise = {Verdict::deny}, .allow = {{{exact_rule(words)}}}});
  check(exact.judge_typed(words).verdict() == Verdict::allow);
}

const fuzz::Target kShellTarget("shell", fuzz_shell);
const fuzz::Target kCommandsTarget("commands", fuzz_commands);

}  // namespace
}  // namespace licol::policy
