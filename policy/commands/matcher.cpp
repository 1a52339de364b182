#include "policy/commands/matcher.h"

#include <algorithm>
#include <utility>

namespace licol::policy::commands {
namespace {

using Role = Operand::Role;

ProgramCall flat_call(const RuleCommand& stage) {
  Words words;
  for (const Pattern& word : stage.words) words.push_back(word.flat());
  return call_of(words);
}

std::string_view without_dot_slash(std::string_view path) {
  return path.starts_with("./") && path.size() > 2 ? path.substr(2) : path;
}

}  // namespace

PreparedCall::PreparedCall(ProgramCall made)
    : call(std::move(made)),
      names(names_of(call.words.front())),
      arguments(sort_arguments(names.back(), std::span(call.words).subspan(1))) {}

Matcher::Matcher(const RuleCommand& stage, OnAmbiguity on_ambiguity)
    : on_ambiguity_(on_ambiguity), is_closed_(stage.is_closed) {
  const PreparedCall written(flat_call(stage));
  program_ = Pattern::from_flat(written.call.words.front());
  for (const Option& option : written.arguments.options) {
    if (!option.is_doubtful) options_.push_back(Pattern::from_flat(option.name));
  }
  for (const Operand& operand : written.arguments.operands) {
    operands_.push_back({Pattern::from_flat(without_dot_slash(operand.text)), operand.role, operand.option});
    has_lone_wildcard_ = has_lone_wildcard_ || operands_.back().pattern.is_lone_wildcard();
  }
  if (on_ambiguity == OnAmbiguity::matches) add_other_readings(written.call);
}

void Matcher::add_other_readings(ProgramCall written) {
  const auto add = [&](const Words& words) {
    RuleCommand stage{.is_closed = is_closed_};
    for (const std::string& word : words) stage.words.push_back(Pattern::from_flat(word));
    other_readings_.emplace_back(stage, on_ambiguity_);
  };
  // `node tools/mail.js` also names that script under another path, or started by itself.
  if (const std::vector<ProgramCall> scripts = interpreted_by(written);
      !scripts.empty() && !scripts.front().is_guess) {
    const std::string& script = scripts.front().words.front();
    if (!script.starts_with('\0') && (written.words[1] == "-m" || script.find('.') != std::string::npos))
      return add(scripts.front().words);
  }
  // Whoever comes from Claude Code writes `git push:*` for a prefix.
  if (std::string& last = written.words.back(); last.size() > 2 && last.ends_with(std::string{':', '\0'})) {
    last.resize(last.size() - 2);
    add(written.words);
  }
}

bool Matcher::is_program(const Words& names) const {
  if (on_ambiguity_ == OnAmbiguity::matches && program_.is_literal() && program_.matches("sh") &&
      is_shell(names.front()))
    return true;
  return std::ranges::any_of(names, [&](const std::string& name) { return program_.matches(name); });
}

bool Matcher::names_program(const Words& names) const {
  return is_program(names) || std::ranges::any_of(other_readings_, [&](const Matcher& other) {
           return other.names_program(names);
         });
}

bool Matcher::matches(const PreparedCall& subject) const {
  if (std::ranges::any_of(other_readings_, [&](const Matcher& other) { return other.matches(subject); }))
    return true;
  if (!is_program(subject.names) || (on_ambiguity_ == OnAmbiguity::fails && subject.call.is_guess))
    return false;
  if (!has_options(subject) || (is_closed_ && has_other_options(subject))) return false;
  return has_operands(subject, false) ||
         (on_ambiguity_ == OnAmbiguity::matches && has_operands(subject, true));
}

bool Matcher::has_options(const PreparedCall& subject) const {
  return std::ranges::all_of(options_, [&](const Pattern& wanted) {
    return std::ranges::any_of(subject.arguments.options, [&](const Option& option) -> bool {
      if (on_ambiguity_ == OnAmbiguity::fails) return wanted.matches(option.name) && !option.is_doubtful;
      return wanted.matches(option.name) || abbreviates(subject.names.back(), option.name, wanted.flat());
    });
  });
}

bool Matcher::has_other_options(const PreparedCall& subject) const {
  return !has_lone_wildcard_ &&
         std::ranges::any_of(subject.arguments.options, [&](const Option& option) -> bool {
           if (option.is_doubtful) return false;
           if (on_ambiguity_ == OnAmbiguity::matches && option.is_global && !operands_.empty()) return false;
           return std::ranges::none_of(options_,
                                       [&](const Pattern& named) { return named.matches(option.name); });
         });
}

bool Matcher::has_operands(const PreparedCall& subject, bool floats) const {
  std::vector<const Operand*> operands;
  for (const Operand& operand : subject.arguments.operands) operands.push_back(&operand);
  std::vector<const Wanted*> in_order;
  for (const Wanted& wanted : operands_) {
    const bool is_value = wanted.role == Role::value || (floats && wanted.role == Role::unsure);
    const auto value =
        !is_value ? operands.end() : std::ranges::find_if(operands, [&](const Operand* operand) {
          return operand->option == wanted.option && wanted.pattern.matches(without_dot_slash(operand->text));
        });
    if (value != operands.end()) {
      operands.erase(value);
    } else if (wanted.role == Role::value) {
      return false;
    } else {
      in_order.push_back(&wanted);
    }
  }
  return has_in_order(in_order, operands);
}

bool Matcher::takes(const Wanted& wanted, const Operand& operand) const {
  if (!wanted.pattern.matches(without_dot_slash(operand.text))) return false;
  return on_ambiguity_ == OnAmbiguity::matches
             ? operand.role != Role::value
             : operand.role == Role::plain || operand.option == wanted.option;
}

// `reached[n]` says that the operands so far can stand for the first n of `wanted`.
bool Matcher::has_in_order(const std::vector<const Wanted*>& wanted,
                           const std::vector<const Operand*>& operands) const {
  const auto is_wildcard = [&](std::size_t at) {
    return at < wanted.size() && wanted[at]->pattern.is_lone_wildcard();
  };
  const auto pass_wildcards = [&](std::vector<bool>& reached) {
    for (std::size_t at = 0; at < wanted.size(); ++at)
      reached[at + 1] = reached[at + 1] || (reached[at] && is_wildcard(at));
  };
  std::vector<bool> reached(wanted.size() + 1);
  reached.front() = true;
  pass_wildcards(reached);
  for (const Operand* operand : operands) {
    if (reached.back() && !is_closed_) return true;
    const bool may_be_passed = on_ambiguity_ == OnAmbiguity::matches
                                   ? operand->role != Role::plain
                                   : operand->role == Role::value && !is_closed_;
    std::vector<bool> next(reached.size());
    for (std::size_t at = 0; at < reached.size(); ++at) {
      if (!reached[at]) continue;
      if (may_be_passed || is_wildcard(at)) next[at] = true;
      if (at < wanted.size() && takes(*wanted[at], *operand)) next[at + 1] = true;
    }
    pass_wildcards(next);
    reached = std::move(next);
  }
  return reached.back();
}

}  // namespace licol::policy::commands
