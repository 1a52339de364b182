#include "supervisor/git/merge.h"

#include <algorithm>
#include <map>
#include <span>

#include "supervisor/git/config.h"
#include "supervisor/git/lines.h"

namespace licol::git {
namespace {

// One side has `text` in place of the base's lines from `start` up to `end`.
struct Edit {
  std::size_t start = 0;
  std::size_t end = 0;
  std::string text;
  bool is_ours = false;
};

void add_edits(std::string_view base, std::string_view side, bool is_ours, std::vector<Edit>& edits) {
  std::size_t line = 0;
  bool is_within_edit = false;
  for (const auto& [mark, text] : compare_lines(base, side)) {
    if (mark != ' ' && !is_within_edit) edits.push_back({line, line, "", is_ours});
    is_within_edit = mark != ' ';
    if (mark != '+') ++line;
    if (mark == '+') edits.back().text += text;
    if (mark == '-') edits.back().end = line;
  }
}

void append_lines(std::string& text, std::span<const std::string_view> base, std::size_t start,
                  std::size_t end) {
  for (const std::string_view line : base.subspan(start, end - start)) text += line;
}

// What one side has made of the lines that these edits span. Nothing if it has left them alone.
std::optional<std::string> version_of(bool is_ours, std::span<const Edit> edits, std::size_t end,
                                      std::span<const std::string_view> base) {
  if (std::ranges::count(edits, is_ours, &Edit::is_ours) == 0) return std::nullopt;
  std::string text;
  std::size_t line = edits.front().start;
  for (const Edit& edit : edits) {
    if (edit.is_ours != is_ours) continue;
    append_lines(text, base, line, edit.start);
    text += edit.text;
    line = edit.end;
  }
  append_lines(text, base, line, end);
  return text;
}

std::map<std::string, Config> by_key(const Config& config) {
  std::map<std::string, Config> entries;
  for (const ConfigEntry& entry : config) entries[entry.key].push_back(entry);
  return entries;
}

}  // namespace

std::optional<std::string> merge_text(std::string_view base, std::string_view ours, std::string_view theirs) {
  if (base == ours || ours == theirs) return std::string(theirs);
  if (base == theirs) return std::string(ours);
  for (const std::string_view text : {base, ours, theirs}) {
    if (text.find('\0') != std::string_view::npos) return std::nullopt;
  }
  std::vector<Edit> edits;
  add_edits(base, ours, true, edits);
  add_edits(base, theirs, false, edits);
  std::ranges::stable_sort(edits, {}, &Edit::start);

  const std::vector<std::string_view> lines = lines_of(base);
  std::string merged;
  std::size_t done = 0;
  for (auto next = edits.begin(); next != edits.end();) {
    const auto first = next;
    append_lines(merged, lines, done, first->start);
    for (done = first->start; next != edits.end() && next->start <= done; ++next)
      done = std::max(done, next->end);
    const auto our_version = version_of(true, {first, next}, done, lines);
    const auto their_version = version_of(false, {first, next}, done, lines);
    if (our_version && their_version && our_version != their_version) return std::nullopt;
    merged += our_version.value_or(their_version.value_or(""));
  }
  append_lines(merged, lines, done, lines.size());
  return merged;
}

std::optional<std::string> merge_config(std::string_view base, std::string_view ours,
                                        std::string_view theirs) {
  if (auto merged = merge_text(base, ours, theirs)) return merged;
  const std::optional<Config> base_config = parse_config(base);
  const std::optional<Config> their_config = parse_config(theirs);
  std::optional<Config> merged = parse_config(ours);
  if (!base_config || !their_config || !merged) return std::nullopt;
  auto in_base = by_key(*base_config);
  auto in_ours = by_key(*merged);
  auto in_theirs = by_key(*their_config);
  for (const auto& [key, entries] : in_base) in_theirs.try_emplace(key);
  for (const auto& [key, wanted] : in_theirs) {
    if (key.empty() || wanted == in_base[key] || wanted == in_ours[key]) continue;
    if (in_ours[key] != in_base[key]) return std::nullopt;
    const auto place = std::ranges::find(*merged, key, &ConfigEntry::key) - merged->begin();
    std::erase_if(*merged, [&key = key](const ConfigEntry& entry) { return entry.key == key; });
    merged->insert(merged->begin() + place, wanted.begin(), wanted.end());
  }
  return write_config(*merged);
}

}  // namespace licol::git
