#include "policy/patterns/name_pattern.h"

#include <algorithm>
#include <utility>

#include "policy/syntax/paths.h"
#include "policy/syntax/text.h"
#include "policy/syntax/wildcard.h"

namespace licol::policy {
namespace {

using Scope = NamePattern::Scope;

constexpr std::size_t kNone = std::string_view::npos;
constexpr std::size_t kMaxPatternBytes = 1024;
constexpr std::string_view kEndsLiteral = "*?[]\\/";

std::string_view literal_start(std::string_view glob) {
  return glob.substr(0, glob.find_first_of(kEndsLiteral));
}

std::string_view literal_end(std::string_view glob) {
  return glob.substr(glob.find_last_of(kEndsLiteral) + 1);
}

// As git does, keeps a space that a backslash escapes.
std::string_view without_trailing_spaces(std::string_view text) {
  std::size_t end = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ' ') continue;
    if (text[i] == '\\') ++i;
    end = i + 1;
  }
  return text.substr(0, end);
}

bool starts_with_variable(std::string_view text) {
  const std::size_t slash = text.find('/');
  return text.starts_with("${") || (text.starts_with('$') && is_word(text.substr(1, slash - 1), "_"));
}

// Paths are matched in their normal form, which has no such names.
bool has_abnormal_name(std::string_view glob) {
  for (std::size_t start = 0; start <= glob.size();) {
    const std::string_view name = glob.substr(start, glob.find('/', start) - start);
    if (name.empty() || name == "." || name == "..") return true;
    start += name.size() + 1;
  }
  return false;
}

void note_literals(NamePattern& pattern) {
  const std::string_view glob = pattern.glob;
  pattern.name_end = literal_end(glob);
  const std::size_t slash = glob.rfind('/');
  const std::string_view name = glob.substr(slash + 1);
  // A slash between brackets does not start the last name.
  if (slash != kNone && name.find(']') != kNone) return;
  pattern.name_start = literal_start(name);
  if (slash != kNone && !name.starts_with("**")) pattern.parent_end = literal_end(glob.substr(0, slash));
}

struct Readings {
  std::string_view glob;
  std::vector<std::pair<Scope, std::string_view>> roots;
};

Readings readings_of(std::string_view glob, const Anchors& anchors) {
  if (glob.find('/') == kNone) return {glob, {{Scope::name, {}}}};
  if (glob.starts_with("**/")) return {glob, {{Scope::any_depth, {}}}};
  if (take_start(glob, "~/")) return {glob, {{Scope::rooted, anchors.home}}};
  if (glob.starts_with("../")) {
    std::string_view root = anchors.current_folder;
    while (take_start(glob, "../")) root = parent_view_of(root);
    return {glob, {{Scope::rooted, root}}};
  }
  Readings readings{glob, {{Scope::rooted, anchors.workspace}}};
  if (take_start(readings.glob, "/")) {
    // `/*` and its like are idioms for the workspace's top, not for the host's.
    const std::string_view first = readings.glob.substr(0, readings.glob.find('/'));
    if (first.find_first_of("*?[") == kNone) readings.roots.emplace_back(Scope::absolute, "/");
    return readings;
  }
  take_start(readings.glob, "./");
  if (anchors.current_folder != anchors.workspace)
    readings.roots.emplace_back(Scope::rooted, anchors.current_folder);
  return readings;
}

}  // namespace

bool NamePattern::matches(const Candidate& candidate) const {
  if (folders_only && !candidate.is_folder) return false;
  if (!candidate.name.ends_with(name_end) || !candidate.name.starts_with(name_start)) return false;
  const std::string_view parent = candidate.path.substr(0, candidate.path.size() - candidate.name.size() - 1);
  if (!parent.ends_with(parent_end)) return false;
  if (scope == Scope::name) return !candidate.searched.empty() && wildcard_match(glob, candidate.name);
  if (scope == Scope::absolute && candidate.holds_workspace) return false;
  const std::string_view subject =
      scope == Scope::any_depth ? candidate.searched : path_below(root, candidate.path);
  return !subject.empty() && wildcard_match(glob, subject);
}

bool NamePattern::passes_through(const Candidate& folder) const {
  const std::string_view subject =
      scope == Scope::any_depth ? folder.searched : path_below(root, folder.path);
  if (scope == Scope::name || subject.empty()) return false;
  for (std::size_t slash = glob.find('/'); slash != kNone; slash = glob.find('/', slash + 1)) {
    const std::string_view start = std::string_view(glob).substr(0, slash);
    if (start != "**" && folder.name.ends_with(literal_end(start)) && wildcard_match(start, subject))
      return true;
  }
  return false;
}

bool NamePattern::may_match_below(std::string_view folder) const {
  if (scope == Scope::name || scope == Scope::any_depth || is_within(root, folder)) return true;
  const std::string_view below = path_below(root, folder);
  if (below.empty()) return false;
  const std::string_view literal = std::string_view(glob).substr(0, glob.find_first_of("*?[\\"));
  if (!literal.starts_with(below) && !below.starts_with(literal)) return false;
  return glob.find("**") != kNone ||
         std::count(below.begin(), below.end(), '/') < std::count(glob.begin(), glob.end(), '/');
}

Result<std::vector<NamePattern>> compile_pattern(std::string_view text, const Anchors& anchors,
                                                 const Origin& origin) {
  const auto useless = [&](std::string_view reason, const char* remedy) {
    return refuse(origin, "the pattern " + excerpt(text) + " can match nothing: " + std::string(reason),
                  remedy);
  };
  if (text.size() > kMaxPatternBytes)
    return refuse(origin, "the pattern " + excerpt(text) + " is too long", "keep it within 1024 bytes");
  if (text.starts_with('#')) return useless("it is a comment", "write \\# for a name that starts with #");
  std::string_view body = without_trailing_spaces(text);
  const bool negated = take_start(body, "!");
  const bool folders_only = take_end(body, "/");
  if (body.empty() || (body == "~" && folders_only))
    return useless("it has no name", "write * for every name");
  if (starts_with_variable(body))
    return useless("patterns do not expand variables", "start with ~/ or /, or write \\$ for a dollar sign");
  if (const auto fault = wildcard_fault(body); !fault.empty())
    return useless(fault, "put a backslash before a literal [ or backslash");

  const Readings readings = readings_of(body, anchors);
  if (has_abnormal_name(readings.glob))
    return useless("it has //, or . or .. as a name", "write the path plainly, or * for every name");
  std::vector<NamePattern> patterns;
  for (const auto& [scope, root] : readings.roots) {
    if (scope == Scope::rooted && root.empty())
      return useless("there is no home folder", "write the full path");
    patterns.push_back({.scope = scope,
                        .negated = negated,
                        .folders_only = folders_only,
                        .root = root.empty() ? "" : absolute_path("/", root),
                        .glob = std::string(readings.glob)});
    note_literals(patterns.back());
  }
  return patterns;
}

}  // namespace licol::policy
