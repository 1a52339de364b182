#include "policy/import/report.h"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "policy/import/secrets.h"
#include "policy/import/text_tools.h"
#include "policy/syntax/text.h"

namespace licol::policy::importing {

bool has_lookalike(std::string_view text) {
  // U+2000 to U+207F has the curly quotes, the long dashes and most odd spaces.
  const Names marks{"\xE2\x80", "\xE2\x81", "\xC2\xA0", "\xE3\x80\x80", "\xEF\xBB\xBF"};
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\t'; };
  return std::ranges::any_of(text, is_control) ||
         std::ranges::any_of(marks, [text](auto mark) { return contains(text, mark); });
}

std::string Item::shown() const {
  if (text.empty()) return key;
  return key + " " + (may_hold_secret(text) ? "(not shown)" : excerpt(text));
}

void ImportReport::note(int line, std::string text) {
  notes_.emplace(line, std::move(text));
}

void ImportReport::changed(const Item& item, std::string_view how) {
  note(item.line, fmt::format("{} {}", item.shown(), how));
}

void ImportReport::left_out(const Item& item, std::string_view reason) {
  changed(item, fmt::format("is left out: {}", reason));
}

void ImportReport::fail(int line, const std::string& problem, const std::string& suggestion) {
  if (!error_) error_ = error_at({file_.file, line, file_.author}, problem, suggestion);
}

void ImportReport::fail(const Item& item, std::string_view fault, const std::string& suggestion) {
  fail(item.line, fmt::format("{} {}", item.shown(), fault), suggestion);
}

void ImportReport::check_restriction(const Item& item) {
  if (has_lookalike(item.text)) {
    fail(item, "has a curly quote, a long dash, an odd space or a control character",
         "type it in ASCII on one line, or put * in that place");
  }
  if (contains(item.text, ", ")) changed(item, "is read as one rule, not as a list with commas");
}

std::vector<std::string> ImportReport::losses() const {
  std::vector<std::string> lines;
  std::set<std::string> seen;
  for (const auto& [line, text] : notes_) {
    std::string loss = describe(Origin{file_.file, line, file_.author}) + ": " + text;
    if (seen.insert(loss).second) lines.push_back(std::move(loss));
  }
  return lines;
}

}  // namespace licol::policy::importing
