#include "supervisor/git/lines.h"

#include <algorithm>
#include <dtl/dtl.hpp>
#include <span>

namespace licol::git {
namespace {

// Comparing takes time by the square of the lines that differ. Past this, they are all replaced.
constexpr std::size_t kMostComparedLines = 40'000;

}  // namespace

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

std::vector<Line> compare_lines(std::string_view old_text, std::string_view new_text) {
  const std::vector<std::string_view> before = lines_of(old_text);
  const std::vector<std::string_view> after = lines_of(new_text);
  const auto [old_start, new_start] = std::ranges::mismatch(before, after);
  const auto [old_end, new_end] = std::mismatch(before.rbegin(), std::make_reverse_iterator(old_start),
                                                after.rbegin(), std::make_reverse_iterator(new_start));
  const std::vector<std::string_view> removed(old_start, old_end.base());
  const std::vector<std::string_view> added(new_start, new_end.base());
  std::vector<Line> lines;
  const auto add_all = [&](char mark, std::span<const std::string_view> texts) {
    for (const std::string_view text : texts) lines.push_back({mark, text});
  };
  add_all(' ', {before.begin(), old_start});
  if (removed.empty() || added.empty() || removed.size() + added.size() > kMostComparedLines) {
    add_all('-', removed);
    add_all('+', added);
  } else {
    dtl::Diff<std::string_view> diff(removed, added);
    diff.compose();
    for (const auto& [text, edit] : diff.getSes().getSequence())
      lines.push_back({edit.type == dtl::SES_ADD ? '+' : edit.type == dtl::SES_DELETE ? '-' : ' ', text});
  }
  // Readers expect what goes before what comes.
  for (auto start = lines.begin(); start != lines.end();) {
    const auto end = std::ranges::find(start, lines.end(), ' ', &Line::mark);
    std::stable_partition(start, end, [](const Line& line) { return line.mark == '-'; });
    start = end + (end == lines.end() ? 0 : 1);
  }
  add_all(' ', {old_end.base(), before.end()});
  return lines;
}

}  // namespace licol::git
