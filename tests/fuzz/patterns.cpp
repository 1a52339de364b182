// Wildcards, name patterns, ignore files and paths. The first line of an input is a path.
#include "policy/patterns/ignore_file.h"
#include "policy/patterns/name_list.h"
#include "policy/syntax/paths.h"
#include "policy/syntax/wildcard.h"
#include "sandbox/os/text.h"
#include "supervisor/git/user_settings.h"
#include "target.h"

namespace licol::policy {
namespace {

using fuzz::check;

// For patterns with no other mark than `?` and a single `*`. It keeps every place that the path can be at.
bool matches_slowly(std::string_view pattern, std::string_view path) {
  std::vector<bool> reached(path.size() + 1);
  reached[0] = true;
  for (const char mark : pattern) {
    std::vector<bool> next = mark == '*' ? reached : std::vector<bool>(reached.size());
    for (std::size_t at = 0; at < path.size(); ++at) {
      const bool takes = mark == '*' || mark == '?' ? path[at] != '/' : path[at] == mark;
      if (takes && (mark == '*' ? next[at] : reached[at])) next[at + 1] = true;
    }
    reached = std::move(next);
  }
  return reached.back();
}

void fuzz_wildcard(const std::string& input) {
  const auto [path, pattern] = fuzz::first_line_and_rest(input.substr(0, 256));
  const bool is_match = wildcard_match(pattern, path);
  check(!is_match || wildcard_fault(pattern).empty());
  if (pattern.find_first_of("[\\") == std::string::npos && pattern.find("**") == std::string::npos)
    check(is_match == matches_slowly(pattern, path));
}

// The sieves and the literal parts only save time, and no folder with a match below is passed over.
void fuzz_name_list(const std::string& input) {
  const auto [typed, lines] = fuzz::first_line_and_rest(input);
  const std::string path = absolute_path("/work", typed);
  const Anchors anchors{"/work", "/home", "/work/a"};
  const std::string name = name_of(path);
  const Candidate candidate{path, name, path_below("/work", path), typed.ends_with('/')};
  if (name.empty()) return;
  std::vector<NameRule> rules;
  std::optional<std::string> expected;
  for (const std::string_view line : split(lines, "\n")) {
    auto patterns = compile_pattern(line, anchors, {});
    if (!patterns) continue;
    rules.push_back({std::string(line)});
    for (NamePattern& pattern : *patterns) {
      pattern.name_start = pattern.name_end = pattern.parent_end = "";
      if (!pattern.matches(candidate)) continue;
      check(pattern.may_match_below(parent_of(path)));
      expected = pattern.negated ? std::nullopt : std::optional(std::string(line));
    }
  }
  const NameList list = NameList::compile(rules, anchors).value();
  const NameRule* found = list.match(candidate);
  check(found != nullptr ? found->text == expected : !expected);
  std::ignore = list.rule_through(candidate);
}

// The line that licol writes for a path ignores it, whatever stands before.
void fuzz_ignore_file(const std::string& input) {
  const auto [typed, lines] = fuzz::first_line_and_rest(input);
  const std::string relative = absolute_path("/", typed.substr(0, 256)).substr(1);
  if (relative.empty()) return;
  const auto ignores = [&](const std::string& text) {
    return IgnoreFile(text, "/work").ignores("/work/" + relative, false);
  };
  std::ignore = ignores(lines);
  check(ignores(lines + '\n' + git::ignore_line(relative)) == true);
  check(ignores(lines + "\n!" + git::ignore_line(relative)) == false);
}

void fuzz_path(const std::string& input) {
  const std::string path = absolute_path("/work", input);
  check(path == absolute_path("/other", path) && (path + '/').find("/../") == std::string::npos);
  const std::map<std::string, std::string> variables{{"A", "$B"}, {"B", ""}};
  std::ignore = expand(input, "/home", &variables, {});
  std::string escaped = "/";
  for (const char byte : input) escaped.append(byte == '$' ? 2 : 1, byte);
  check(expand(escaped, "/home", &variables, {}).value().text == '/' + input);
}

const fuzz::Target kPatternsTarget(
    "patterns", {{'w', fuzz_wildcard}, {'n', fuzz_name_list}, {'i', fuzz_ignore_file}, {'p', fuzz_path}});

}  // namespace
}  // namespace licol::policy
