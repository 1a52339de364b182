#include "policy/import/command_rules.h"

#include <algorithm>
#include <utility>

#include "policy/commands/rule.h"
#include "policy/import/command_line.h"
#include "policy/import/secrets.h"
#include "policy/import/text_tools.h"
#include "policy/syntax/text.h"

namespace licol::policy::importing {
namespace {

constexpr std::string_view kAnyWords{&kAnything, 1};
constexpr std::size_t kLongestAllow = 1000;

struct Rule {
  Pipeline stages;
  bool is_closed = false;  // Nothing may follow.
  bool is_exact = true;    // It means what the source did.

  [[nodiscard]] std::string spelled() const { return spell_pipeline(stages) + (is_closed ? "$" : ""); }
};

void append_word(PipelineCommand& words, std::string_view word) {
  if (words.empty() || word != kAnyWords || words.back() != kAnyWords) words.emplace_back(word);
}

bool has_inner_wildcard(std::string_view word) {
  return word.size() > 2 && contains(word.substr(1, word.size() - 2), kAnyWords);
}

// A wildcard at a word's edge may also stand for whole words there.
void let_wildcards_span(Rule& rule) {
  for (PipelineCommand& words : rule.stages) {
    for (const std::string& word : std::exchange(words, {})) {
      if (word.starts_with(kAnything)) append_word(words, kAnyWords);
      append_word(words, word);
      if (word.ends_with(kAnything)) append_word(words, kAnyWords);
    }
  }
}

// A final wildcard says no more than an open end does.
void open_the_end(Rule& rule) {
  PipelineCommand& words = rule.stages.back();
  if (words.back() != kAnyWords) return;
  rule.is_closed = false;
  if (words.size() > 1) words.pop_back();
}

bool has_only_flags(const PipelineCommand& words) {
  return words.size() > 1 && std::all_of(words.begin() + 1, words.end(),
                                         [](const std::string& word) { return word.starts_with('-'); });
}

std::string_view reason_not_to_allow(const CommandLine& line, std::string_view pattern) {
  if (pattern.size() > kLongestAllow) return "it is over 1000 bytes long";
  if (may_hold_secret(pattern)) return "it may hold a secret";
  if (has_lookalike(pattern)) return "it has a line break, or a character that only looks like ASCII";
  if (!line.is_plain || line.pipelines.front().size() > 1)
    return "an allow is one command, with no pipe, list, redirection, assignment or expansion";
  if (contains(line.pipelines.front().front().front(), "/"))
    return "a rule takes a base name, which would allow any program of that name";
  return {};
}

void allow_command(PolicyDraft& draft, Rule rule, Matching matching, const Item& item) {
  if (matching == Matching::whole_text) let_wildcards_span(rule);
  open_the_end(rule);
  const PipelineCommand& words = rule.stages.front();
  if (matching == Matching::whole_text) {
    if (!rule.is_closed && is_among(words.front(), {"watch", "setsid", "ionice", "flock"}))
      return draft.report.left_out(item, "Claude Code asks about this wrapper whatever the rule says");
    // Flags match anywhere, so an open `node --version` would let `node any.js --version` through.
    if (!rule.is_closed && has_only_flags(words)) {
      rule.is_closed = true;
      rule.is_exact = false;
    }
    if (std::ranges::any_of(words, has_inner_wildcard)) rule.is_exact = false;
  }
  if (!rule.is_exact) draft.report.changed(item, "is narrowed to " + excerpt(rule.spelled()));
  draft.add(draft.commands.allow, quote(rule.spelled()), item);
}

// Of a list of commands, a rule on any one stops the whole. The longest stops the least else.
Pipeline most_telling(const std::vector<Pipeline>& pipelines) {
  if (pipelines.empty()) return {{std::string(kAnyWords)}};
  return *std::max_element(pipelines.begin(), pipelines.end(), [](const auto& left, const auto& right) {
    return spell_pipeline(left).size() < spell_pipeline(right).size();
  });
}

// Cuts from a stage what licol would match less widely than the source, or must not print.
void loosen(PipelineCommand& words, Matching matching) {
  std::string& program = words.front();
  program.erase(0, program.rfind('/') + 1);
  if (program.empty()) program = kAnyWords;
  std::string previous;
  for (std::string& word : words) {
    const std::string spelled = spell_word(word, false);
    if (may_hold_secret(std::exchange(previous, spelled) + " " + spelled) && &word != &program) {
      word = kAnyWords;
      previous.clear();
    } else if (matching == Matching::whole_text && has_inner_wildcard(word)) {
      word.erase(word.find(kAnything, 1) + 1);
    }
  }
}

// Short flags match as a set, so `-rf` already covers `-rf*`.
void drop_wildcards_of_short_flags(Rule& rule) {
  for (PipelineCommand& words : rule.stages) {
    for (std::string& word : words) {
      if (word.starts_with('-') && word.ends_with(kAnything) && is_word(word.substr(1, word.size() - 2), ""))
        word.pop_back();
    }
  }
}

// `*--force` may stand for a flag or for the end of another word, and licol matches those apart.
Rule with_flags_bared(Rule rule) {
  for (PipelineCommand& words : rule.stages) {
    for (std::size_t i = 1; i < words.size(); ++i) {
      if (words[i].starts_with(std::string{kAnything, '-'})) words[i].erase(0, 1);
    }
  }
  return rule;
}

// In `* *sudo*`, the second word may be the program.
Rule with_programs_bared(Rule rule) {
  for (PipelineCommand& words : rule.stages) {
    if (words.size() > 1 && words[0] == kAnyWords && words[1].starts_with(kAnything))
      words.erase(words.begin());
  }
  return rule;
}

// The source sees only typed lines. At any depth, these would stop a build's own cleaning and scripts.
bool is_for_typed_lines(const Rule& rule) {
  std::string_view program = rule.stages.front().front();
  take_end(program, kAnyWords);
  return program.empty() || is_among(program, {"rm", "sh", "bash", "dash", "zsh", "env"});
}

void restrict_command(PolicyDraft& draft, Verdict verdict, Rule rule, Matching matching, const Item& item) {
  draft.report.check_restriction(item);
  const bool is_fragment = !rule.is_exact;
  const Pipeline written = rule.stages;
  if (rule.stages.size() > commands::kMostRuleStages)
    rule.stages.erase(rule.stages.begin(), rule.stages.end() - commands::kMostRuleStages);
  for (PipelineCommand& words : rule.stages) loosen(words, matching);
  if (rule.stages != written) rule.is_exact = false;
  if (matching == Matching::whole_text) let_wildcards_span(rule);
  if (is_fragment || rule.stages.size() > 1) rule.is_closed = false;
  open_the_end(rule);
  if (!rule.is_exact) {
    const std::string wider = rule.spelled();
    draft.report.changed(item, "is widened to " + (wider == "*" ? "every typed command" : excerpt(wider)));
  }
  for (Rule reading : {rule, with_flags_bared(rule), with_programs_bared(rule)}) {
    drop_wildcards_of_short_flags(reading);
    if (reading.stages.size() == 1 && (is_fragment || is_for_typed_lines(reading))) {
      add_typed_rule(draft, verdict, reading.spelled(), item);
    } else {
      draft.add(draft.commands.of(verdict), quote(reading.spelled()), item);
    }
  }
}

}  // namespace

void add_command(PolicyDraft& draft, Verdict verdict, std::string_view pattern, Matching matching,
                 const Item& item) {
  const bool is_closed =
      matching == Matching::whole_text || (!pattern.ends_with("\\$") && take_end(pattern, "$"));
  const CommandLine line = split_command(pattern, matching == Matching::first_words);
  Rule rule{most_telling(line.pipelines), is_closed, line.is_plain};
  if (verdict != Verdict::allow) return restrict_command(draft, verdict, std::move(rule), matching, item);
  if (const std::string_view reason = reason_not_to_allow(line, pattern); !reason.empty())
    return draft.report.left_out(item, reason);
  allow_command(draft, std::move(rule), matching, item);
}

void add_typed_rule(PolicyDraft& draft, Verdict verdict, std::string_view rule, const Item& item) {
  draft.add(draft.commands.of(verdict), "{ rule = " + quote(rule) + ", depth = \"typed\" }", item);
}

}  // namespace licol::policy::importing
