#include "policy/import/file_rules.h"

#include <algorithm>

#include "policy/import/text_tools.h"
#include "policy/patterns/name_pattern.h"
#include "policy/syntax/paths.h"
#include "policy/syntax/text.h"
#include "policy/syntax/wildcard.h"

namespace licol::policy::importing {
namespace {

constexpr std::size_t kMostAlternatives = 32;

std::string spell_from(std::string_view sign, std::string_view folder, std::string_view path) {
  return std::string(sign) + (path == folder ? "" : "/") + std::string(path_below(folder, path));
}

bool starts_unexpanded(std::string_view text) {
  const std::string_view first = text.substr(0, text.find('/'));
  if (first.size() < 2 || first == text) return false;
  return first.starts_with('~') || (first.starts_with('$') && is_word(first.substr(1), "_{}"));
}

// Read as an escape, the backslash in `config\keys.json` would leave a rule that matches nothing.
bool has_windows_separator(std::string_view text) {
  for (std::size_t at = text.find('\\'); at != kAbsent; at = text.find('\\', at + 2)) {
    if (at + 1 == text.size() || is_word(text.substr(at + 1, 1), "._")) return true;
  }
  return false;
}

// gitignore has no `{a,b}`. Returns nothing if there are too many, or if they nest.
std::vector<std::string> spell_out_alternatives(std::string_view pattern) {
  const std::size_t open = pattern.find('{');
  const std::size_t close = pattern.find('}', open);
  if (close == kAbsent || !contains(pattern.substr(open), ",")) return {std::string(pattern)};
  const std::string_view inside = pattern.substr(open + 1, close - open - 1);
  if (contains(inside, "{")) return {};
  const std::vector<std::string> ends = spell_out_alternatives(pattern.substr(close + 1));
  std::vector<std::string> patterns;
  for (std::size_t at = 0; at <= inside.size();) {
    const std::string_view choice = inside.substr(at, inside.find(',', at) - at);
    const std::string_view middle = choice == inside ? pattern.substr(open, close - open + 1) : choice;
    for (const std::string& end : ends)
      patterns.push_back(std::string(pattern.substr(0, open)).append(middle).append(end));
    if (patterns.size() > kMostAlternatives) return {};
    at += choice.size() + 1;
  }
  return patterns;
}

void add_pattern(PolicyDraft& draft, Protection kind, const std::string& written, const Item& item) {
  ImportReport& report = draft.report;
  const Context& context = draft.context;
  report.check_restriction(item);
  if (has_windows_separator(written)) return report.fail(item, "has a backslash", "write the path with /");
  if (written.size() > 1024) return report.fail(item, "is over 1024 bytes long", "shorten it");
  const std::vector<std::string> patterns = spell_out_alternatives(written);
  if (patterns.empty()) return report.fail(item, "has too many alternatives", "give each its own entry");
  if (patterns.size() > 1) report.changed(item, "becomes one pattern for each alternative");
  for (std::string pattern : patterns) {
    if (!wildcard_fault(pattern).empty()) pattern = with_mark_before(pattern, "[", '\\');
    if (pattern.find_first_of("#$!") == 0) pattern.insert(0, "\\");
    const auto compiled = compile_pattern(pattern, {context.workspace, context.home, context.workspace}, {});
    if (!compiled) return report.fail(item, "can match nothing", compiled.error().message);
    draft.add(kind == Protection::secret ? draft.secret : draft.protect, quote(pattern), item);
  }
}

void guard_whole_workspace(PolicyDraft& draft, Protection kind, const Place& place, const Item& item) {
  if (kind == Protection::secret) {
    draft.report.changed(item, "covers the workspace, so every name is a secret");
    return add_pattern(draft, kind, "*", item);
  }
  draft.is_workspace_read_only = true;
  draft.forbids_writes = true;
  if (place.path != draft.context.workspace || !draft.write.empty())
    draft.report.changed(item, "covers the workspace, so nothing is writable");
  if (!draft.write.empty()) add_pattern(draft, kind, "*", item);
}

// The place as a pattern, in which the real folders at its start are plain text.
std::string pattern_of(const Place& place) {
  const std::size_t written = std::min(place.path.size() - place.fixed, place.spelled.size());
  const std::size_t start = place.spelled.size() - written;
  return with_mark_before(place.spelled.substr(0, start), "*?[\\", '\\') + place.spelled.substr(start);
}

}  // namespace

Place locate(std::string_view text, std::string_view folder, const Context& context) {
  Place place;
  if (starts_unexpanded(text) || (text.starts_with("~/") && context.home.empty())) place.unexpanded = text;
  if (text == "**" || text == "**/*") text = ".";
  if (text.ends_with("/**/*")) text.remove_suffix(2);
  if (text.ends_with("/**")) text.remove_suffix(2);
  const bool is_absolute = text.starts_with('/');
  const bool is_from_home = text == "~" || text.starts_with("~/");
  if (is_from_home) folder = context.home;
  if (is_absolute) folder = "/";
  place.path = absolute_path(folder, is_from_home ? "." + std::string(text.substr(1)) : std::string(text));
  while (folder.size() > 1 && !is_within(place.path, folder)) folder = parent_view_of(folder);
  place.fixed = folder.size();
  if (!is_absolute && !is_from_home && is_within(place.path, context.workspace)) {
    place.spelled = spell_from(".", context.workspace, place.path);
  } else if (!is_absolute && !context.home.empty() && is_within(place.path, context.home)) {
    place.spelled = spell_from("~", context.home, place.path);
  } else {
    place.spelled = place.path;
  }
  return place;
}

bool holds_workspace(const Place& place, const Context& context) {
  return place.unexpanded.empty() && is_within(context.workspace, place.path);
}

void grant(PolicyDraft& draft, Access access, const Place& place, const Item& item) {
  ImportReport& report = draft.report;
  if (!place.unexpanded.empty()) return report.left_out(item, "its start is not expanded");
  if (access == Access::write && draft.forbids_writes) {
    report.changed(item, "grants only reading, since another setting forbids writes");
    access = Access::read;
  }
  const bool is_needless =
      place.spelled.starts_with('.') && (access == Access::read || !draft.is_workspace_read_only);
  if (!is_needless && place.has_wildcards()) return report.left_out(item, "a grant takes no wildcards");
  if (place.path == "/") return report.left_out(item, "a jail sees only system folders and named paths");
  if (is_among(place.path, {"/tmp", "/var/tmp"})) return report.left_out(item, "a jail has a private one");
  draft.grants.push_back({place.path, access == Access::write, item});
  if (is_needless) return;
  draft.add(access == Access::write ? draft.write : draft.read,
            quote(with_mark_before(place.spelled, "$", '$')), item);
}

void guard(PolicyDraft& draft, Protection kind, const Place& place, const Item& item) {
  const Context& context = draft.context;
  if (!place.unexpanded.empty()) {
    const std::string rest = absolute_path("/", place.unexpanded.substr(place.unexpanded.find('/')));
    const std::string pattern = rest == "/" ? "*" : "**" + rest;
    draft.report.changed(item, "is widened to " + excerpt(pattern) + ", as its start is not expanded");
    return add_pattern(draft, kind, pattern, item);
  }
  if (holds_workspace(place, context)) return guard_whole_workspace(draft, kind, place, item);
  draft.guards.push_back({place.path, kind == Protection::protect, item});
  std::string pattern = pattern_of(place);
  if (pattern.starts_with("/**/")) {
    pattern.erase(0, 1);
  } else if (pattern.starts_with('/') && pattern.find_first_of("*?[{") < pattern.find('/', 1)) {
    // A wildcard right after the slash would mean the workspace's top alone.
    pattern = pattern.substr(pattern.rfind('/') + 1);
    draft.report.changed(item, "is widened to " + excerpt(pattern));
  } else if (pattern.starts_with('/') && !is_within(place.path, context.workspace)) {
    draft.report.changed(item,
                         "is also tried from the workspace, and holds only there and in granted folders");
  }
  add_pattern(draft, kind, pattern, item);
}

void guard_pattern(PolicyDraft& draft, Protection kind, std::string_view pattern, const Item& item) {
  if (pattern.starts_with('!')) return draft.report.left_out(item, "an exception could undo another rule");
  std::string_view name = pattern;
  take_end(name, "/");
  const bool is_anchored = (contains(name, "/") && !name.starts_with("**/")) || name == "**/*" ||
                           is_among(name, {"", ".", "..", "~", "**"});
  if (!is_anchored) return add_pattern(draft, kind, std::string(pattern), item);
  guard(draft, kind, locate(pattern, draft.context.workspace, draft.context), item);
}

void note_hidden_surroundings(PolicyDraft& draft, const Item& item) {
  draft.report.left_out(item, "a jail sees only the workspace, system folders, toolchains and granted paths");
}

void note_beaten_grants(PolicyDraft& draft) {
  // Past a fault, nothing bounds the lists.
  if (draft.report.error()) return;
  for (const Claim& granted : draft.grants) {
    const auto beats = [&granted](const Claim& rule) {
      return (granted.is_about_writes || !rule.is_about_writes) && is_within(granted.path, rule.path);
    };
    const auto rule = std::find_if(draft.guards.begin(), draft.guards.end(), beats);
    if (rule != draft.guards.end()) draft.report.changed(granted.item, "does not undo " + rule->item.shown());
  }
}

}  // namespace licol::policy::importing
