#include "policy/commands/rules.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "policy/syntax/text.h"

namespace licol::policy::commands {
namespace {

constexpr const char* kUnsureReason = "the line does not show all that it runs, and this rule might match";

const PreparedCall* first_match(const Matcher& stage, const LinePart& part) {
  for (const CallLevel& layer : part.layers) {
    if (stage.matches(layer.subject)) return &layer.subject;
  }
  return nullptr;
}

// With other values in its variables.
bool might_match(const Matcher& stage, const LinePart& part) {
  return part.has_unknown_program ||
         (part.has_unknown_words && std::ranges::any_of(part.layers, [&](const CallLevel& layer) {
            return stage.names_program(layer.subject.names);
          }));
}

// `source` and `eval` run their text as a shell does.
bool stands_for_stage(const Matcher& stage, const LinePart& part) {
  return first_match(stage, part) != nullptr ||
         (stage.program().flat() == "sh" &&
          is_listed("source . eval", part.layers[part.core].subject.names.front()));
}

std::string without_quoting(std::span<const std::string> words) {
  std::string text;
  for (const std::string& word : words) text.append(word) += ' ';
  std::erase_if(text, [](char next) { return next == '\'' || next == '"' || next == '\\'; });
  return text;
}

// One ruling for each command, and the strictest first. A question whose answer cannot be saved, as the
// ceiling's, is stricter than one whose answer can.
void keep_strictest(std::vector<CommandRuling>& rulings) {
  std::ranges::stable_sort(rulings, {}, [](const CommandRuling& ruling) {
    return std::tuple(ruling.verdict, ruling.waits_for_exec, !ruling.remedy.key.empty());
  });
  std::vector<CommandRuling> kept;
  std::map<Words, std::size_t> places;
  for (CommandRuling& ruling : rulings) {
    const auto [place, is_new] = places.emplace(ruling.words, kept.size());
    if (is_new) {
      kept.push_back(std::move(ruling));
    } else if (ruling.is_stock_question) {
      kept[place->second].is_stock_question = true;
    }
  }
  rulings = std::move(kept);
}

// Nothing unless the line plainly names one, as `git push -u origin topic` does.
std::optional<std::string> pushed_remote(std::span<const std::string> words) {
  if (words.size() < 3 || words[1] != "push") return std::nullopt;
  for (const std::string& word : words.subspan(2)) {
    if (is_listed("-u --set-upstream -q --quiet -v --verbose --tags --follow-tags", word)) continue;
    return is_word(word, "_-.") && !word.starts_with('-') ? std::optional(word) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

Rules::Rules(const Commands& commands) : otherwise_(commands.otherwise) {
  compile(commands.deny, Verdict::deny, refusing_);
  compile(commands.ask, Verdict::ask, refusing_);
  compile(commands.allow, Verdict::allow, allow_);
  compile(commands.approved, Verdict::allow, approved_);
  if (commands.bound) {
    bound_ = {{}, commands.bound->origin};
    compile(commands.bound->value, Verdict::allow, bound_->value);
  }
}

void Rules::compile(const CommandEntries& entries, Verdict verdict, std::vector<Rule>& rules) {
  for (const auto& entry : entries) {
    Rule& rule = rules.emplace_back(Rule{verdict, entry});
    const std::vector<RuleCommand> stages = parse_rule(entry.value.rule, entry.origin).value();
    for (const RuleCommand& stage : stages)
      rule.stages.emplace_back(stage, verdict == Verdict::allow ? OnAmbiguity::fails : OnAmbiguity::matches);
  }
}

const Rules::Rule* Rules::first_to_allow(const std::vector<Rule>& rules, const LinePart& part) {
  for (const Rule& rule : rules) {
    const Matcher& stage = rule.stages.front();
    if (part.has_unknown_program && !stage.program().is_lone_wildcard()) continue;
    for (const CallLevel& layer : part.layers) {
      const bool hands_on = layer.is_bare && &layer != &part.layers[part.core];
      if ((!hands_on || stage.has_words()) && stage.matches(layer.subject)) return &rule;
    }
  }
  return nullptr;
}

CommandRuling Rules::ruling_of(const Rule& rule, const PreparedCall& subject) const {
  const auto& [entry, origin] = rule.written;
  CommandRuling ruling{{rule.verdict, entry.rule, origin}, entry.reason, subject.call.words};
  ruling.is_stock_question = rule.verdict == Verdict::ask && origin.author == Author::stock;
  if (rule.verdict != Verdict::ask || origin.author == Author::ceiling || rule.is_pipe()) return ruling;
  const PreparedCall certain(ProgramCall{subject.call.words});
  for (const Rule& approval : approved_) {
    if (!approval.stages.front().matches(certain)) continue;
    static_cast<Decision&>(ruling) = {Verdict::allow, approval.written.value.rule, approval.written.origin};
    return ruling;
  }
  ruling.remedy = {"commands.approved", exact_rule(ruling.words)};
  if (ruling.is_stock_question && entry.rule == "git push") {
    const auto remote = pushed_remote(ruling.words);
    if (remote) ruling.remedy.entry = "git push " + *remote;
  }
  return ruling;
}

std::optional<CommandRuling> Rules::judge_by_allows(const LinePart& part) const {
  const Words& words = part.layers[part.core].subject.call.words;
  if (part.needs_no_rule) return std::nullopt;
  const Rule* allow = first_to_allow(allow_, part);
  if (allow == nullptr && otherwise_.value == Verdict::ask) allow = first_to_allow(approved_, part);
  if (allow != nullptr)
    return CommandRuling{{Verdict::allow, allow->written.value.rule, allow->written.origin}, "", words};
  CommandRuling ruling{{otherwise_.value, "commands.default", otherwise_.origin}, "", words};
  if (otherwise_.value == Verdict::allow) return ruling;
  ruling.reason = "no rule allows it";
  if (!part.has_unknown_words) ruling.remedy = {"commands.allow", exact_rule(words)};
  return ruling;
}

void Rules::judge_part(const LinePart& part, bool is_whole_command, LineRuling& ruling) const {
  std::optional<CommandRuling> base = judge_by_allows(part);
  if (base && bound_ && first_to_allow(bound_->value, part) == nullptr) {
    ruling.parts.push_back(
        {{Verdict::deny, "commands.allow", bound_->origin}, "it is past the ceiling", base->words});
    return;
  }
  const Verdict unasked = base ? base->verdict : Verdict::allow;
  for (std::size_t index = 0; index < refusing_.size(); ++index) {
    const Rule& rule = refusing_[index];
    if (rule.is_pipe()) continue;
    const Matcher& stage = rule.stages.front();
    const PreparedCall* subject = first_match(stage, part);
    if (subject == nullptr) {
      if (!might_match(stage, part)) continue;
      ruling.exec_time_rules.insert(index);
      if (part.is_builtin && is_builtin(stage.program().flat()) && !part.has_unknown_program) {
        ruling.parts.push_back(ruling_of(rule, part.layers[part.core].subject));
        ruling.parts.back().reason = kUnsureReason;
      }
      continue;
    }
    // A question stands in for the default's, and opens what the default denies only if its author may widen.
    const bool is_about_core = subject >= &part.layers[part.core].subject && !subject->call.is_guess;
    if (rule.verdict == Verdict::ask && unasked == Verdict::deny && !may_widen(rule.written.origin)) continue;
    if (rule.verdict == Verdict::deny || is_about_core) base.reset();
    CommandRuling& added = ruling.parts.emplace_back(ruling_of(rule, *subject));
    added.waits_for_exec = added.verdict == Verdict::ask && unasked == Verdict::allow && !is_whole_command &&
                           !part.is_builtin && holds_at_exec(index, {});
    if (part.has_unknown_words) added.remedy = {};
  }
  if (base) ruling.parts.push_back(std::move(*base));
}

void Rules::judge_pipe(const Rule& rule, const TypedLine& line, LineRuling& ruling) const {
  const std::vector<LinePart>& parts = line.parts;
  for (const bool guesses : {false, true}) {
    // At each place, how many of the parts before it can end the stages so far.
    std::vector<std::size_t> ends_before;
    for (const Matcher& stage : rule.stages) {
      std::vector<std::size_t> counted{0};
      for (const LinePart& part : parts) {
        const bool is_fed = ends_before.empty() || std::ranges::any_of(part.fed_by, [&](shell::Range range) {
                              return ends_before[range.end] > ends_before[range.begin];
                            });
        const bool ends = is_fed && (stands_for_stage(stage, part) || (guesses && might_match(stage, part)));
        counted.push_back(counted.back() + (ends ? 1 : 0));
        if (!ends || &stage != &rule.stages.back()) continue;
        CommandRuling& added = ruling.parts.emplace_back(ruling_of(rule, part.layers[part.core].subject));
        added.words.clear();
        if (guesses) added.reason = kUnsureReason;
        return;
      }
      ends_before = std::move(counted);
    }
  }
}

// What an exec shows is caught there. A pipe or a builtin is not, so for those the text has to do.
void Rules::judge_gaps(const TypedLine& line, std::span<const std::string> words, LineRuling& ruling) const {
  const bool is_unreadable = line.gap == TypedLine::Gap::unreadable;
  const std::string text = without_quoting(words);
  const auto is_mentioned = [&](const Matcher& stage) {
    return std::ranges::all_of(stage.program().pieces, [&](const std::string& piece) {
      return text.find(piece) != std::string::npos;
    });
  };
  for (std::size_t index = 0; index < refusing_.size(); ++index) {
    const Rule& rule = refusing_[index];
    if (!rule.is_pipe()) ruling.exec_time_rules.insert(index);
    const bool mentions_all = std::ranges::all_of(rule.stages, is_mentioned);
    const bool has_pipe = text.find('|') != std::string::npos;
    const bool might =
        rule.is_pipe() ? (is_unreadable ? has_pipe || mentions_all : has_pipe && mentions_all)
                       : is_builtin(rule.stages.front().program().flat()) && (is_unreadable || mentions_all);
    const auto is_by_it = [&](const CommandRuling& part) { return part.rule == rule.written.value.rule; };
    if (might && std::ranges::none_of(ruling.parts, is_by_it))
      ruling.parts.push_back({{rule.verdict, rule.written.value.rule, rule.written.origin}, kUnsureReason});
  }
}

LineRuling Rules::judge_typed(std::span<const std::string> words) const {
  const TypedLine line = read_typed(words);
  LineRuling ruling;
  for (const LinePart& part : line.parts) judge_part(part, &part == &line.parts.front(), ruling);
  for (const Rule& rule : refusing_) {
    if (rule.is_pipe()) judge_pipe(rule, line, ruling);
  }
  if (line.gap != TypedLine::Gap::none) judge_gaps(line, words, ruling);
  for (CommandRuling& part : ruling.parts) {
    if (part.words.empty()) part.words.assign(words.begin(), words.end());
  }
  keep_strictest(ruling.parts);
  return ruling;
}

LineRuling Rules::judge_line(const std::string& line) const {
  return judge_typed(Words{"bash", "-c", "--", line});
}

bool Rules::holds_at_exec(std::size_t rule, const ExecTimeRules& exec_time_rules) const {
  return !refusing_[rule].is_pipe() &&
         (!refusing_[rule].written.value.is_typed_only || exec_time_rules.contains(rule));
}

bool Rules::watches_exec(const ExecTimeRules& exec_time_rules) const {
  for (std::size_t index = 0; index < refusing_.size(); ++index) {
    if (holds_at_exec(index, exec_time_rules)) return true;
  }
  return false;
}

bool Rules::names_program(std::string_view program, const ExecTimeRules& exec_time_rules) const {
  const Words names = names_of(call_of(Words{std::string(program)}).words.front());
  for (std::size_t index = 0; index < refusing_.size(); ++index) {
    if (holds_at_exec(index, exec_time_rules) && refusing_[index].stages.front().names_program(names))
      return true;
  }
  return false;
}

std::vector<CommandRuling> Rules::judge_exec(std::span<const std::string> words,
                                             const ExecTimeRules& exec_time_rules) const {
  constexpr std::size_t kMostCalls = 24;
  std::vector<ProgramCall> calls{call_of(words)};
  LinePart part;
  for (std::size_t at = 0; at < calls.size(); ++at) {
    for (ProgramCall& script : interpreted_by(calls[at])) {
      if (calls.size() < kMostCalls) calls.push_back(std::move(script));
    }
    if (names_program(calls[at].words.front(), exec_time_rules))
      part.layers.push_back({PreparedCall(std::move(calls[at]))});
  }
  std::vector<CommandRuling> rulings;
  for (std::size_t index = 0; index < refusing_.size(); ++index) {
    const Rule& rule = refusing_[index];
    const PreparedCall* subject =
        holds_at_exec(index, exec_time_rules) ? first_match(rule.stages.front(), part) : nullptr;
    if (subject == nullptr) continue;
    CommandRuling ruling = ruling_of(rule, *subject);
    if (ruling.verdict == Verdict::deny) return {std::move(ruling)};
    rulings.push_back(std::move(ruling));
  }
  keep_strictest(rulings);
  return rulings;
}

}  // namespace licol::policy::commands
