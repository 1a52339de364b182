#include "policy/syntax/wildcard.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>

#include "policy/syntax/text.h"

namespace licol::policy {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kNoPlace = std::string_view::npos;

struct NamedClass {
  std::string_view name;
  std::string_view ranges;  // Pairs of first and last. Unlike <cctype>, they do not vary with the locale.
};

constexpr std::array<NamedClass, 12> kClasses{{
    {"alnum", "09AZaz"},
    {"alpha", "AZaz"},
    {"blank", "  \t\t"},
    {"cntrl", "\0\x1F\x7F\x7F"sv},
    {"digit", "09"},
    {"graph", "!~"},
    {"lower", "az"},
    {"print", " ~"},
    {"punct", "!/:@[`{~"},
    {"space", "  \t\n\r\r"},
    {"upper", "AZ"},
    {"xdigit", "09AFaf"},
}};

bool in_range(char c, char first, char last) {
  const auto byte = static_cast<unsigned char>(c);
  return byte >= static_cast<unsigned char>(first) && byte <= static_cast<unsigned char>(last);
}

// One element of a pattern, held against one byte. A length of 0 means that it is malformed.
struct Step {
  std::size_t length = 0;
  bool matches = false;
};

// The length of the `[:name:]` that starts `text`, or 0.
std::size_t class_length(std::string_view text) {
  if (!text.starts_with("[:")) return 0;
  const std::size_t close = text.find(']');
  return close != kNoPlace && close >= 3 && text[close - 1] == ':' ? close + 1 : 0;
}

Step class_step(std::string_view text, char c) {
  for (const auto& [name, ranges] : kClasses) {
    if (name != text.substr(2, text.size() - 4)) continue;
    bool matches = false;
    for (std::size_t i = 0; i < ranges.size(); i += 2)
      matches = matches || in_range(c, ranges[i], ranges[i + 1]);
    return {text.size(), matches};
  }
  return {};
}

// Reads the byte at `at`, which may be escaped, and moves past it.
std::optional<char> take_byte(std::string_view text, std::size_t& at) {
  if (at < text.size() && text[at] == '\\') ++at;
  if (at >= text.size()) return std::nullopt;
  return text[at++];
}

// A byte, a range or a named class between brackets.
Step member_step(std::string_view text, char c) {
  if (const std::size_t length = class_length(text); length != 0)
    return class_step(text.substr(0, length), c);
  std::size_t at = 0;
  const auto first = take_byte(text, at);
  if (!first) return {};
  if (at + 1 >= text.size() || text[at] != '-' || text[at + 1] == ']') return {at, c == *first};
  const auto last = take_byte(text, ++at);
  if (!last) return {};
  return {at, c == *first || in_range(c, *first, *last)};
}

Step bracket_step(std::string_view text, char c) {
  const bool negated = text.starts_with("[!") || text.starts_with("[^");
  std::size_t at = negated ? 2 : 1;
  bool matches = false;
  do {  // The first member may be a `]`.
    const Step member = member_step(text.substr(at), c);
    if (member.length == 0) return {};
    matches = matches || member.matches;
    at += member.length;
  } while (at == text.size() || text[at] != ']');
  return {at + 1, matches != negated && c != '/'};
}

Step step(std::string_view pattern, char c) {
  switch (pattern.front()) {
    case '?': return {1, c != '/'};
    case '[': return bracket_step(pattern, c);
    case '\\': return pattern.size() < 2 ? Step{} : Step{2, pattern[1] == c};
    default: return {1, pattern.front() == c};
  }
}

// Only the latest `*` and the latest `**` are ever retried: whatever an earlier one could take, they can too.
class Matcher {
 public:
  Matcher(std::string_view pattern, std::string_view path) : pattern_(pattern), path_(path) {}

  bool run() {
    while (now_.pattern < pattern_.size() || now_.path < path_.size()) {
      if (!advance() && !retry()) return false;
    }
    return true;
  }

 private:
  struct Position {
    std::size_t pattern = kNoPlace;
    std::size_t path = 0;
  };

  bool advance() {
    if (now_.pattern == pattern_.size()) return false;
    if (pattern_[now_.pattern] == '*') return enter_stars();
    if (now_.path == path_.size()) return false;
    const Step next = step(pattern_.substr(now_.pattern), path_[now_.path]);
    if (!next.matches) return false;
    if (path_[now_.path] == '/') star_ = {};
    now_ = {now_.pattern + next.length, now_.path + 1};
    return true;
  }

  bool enter_stars() {
    const std::size_t end = std::min(pattern_.find_first_not_of('*', now_.pattern), pattern_.size());
    const std::string_view rest = pattern_.substr(end);
    const bool spans = end - now_.pattern > 1 && (now_.pattern == 0 || pattern_[now_.pattern - 1] == '/');
    now_.pattern = end;
    if (spans && rest.empty()) {
      now_.path = path_.size();
    } else if (spans && (rest.starts_with('/') || rest.starts_with("\\/"))) {
      now_.pattern += rest.find('/') + 1;
      folders_ = now_;
      return rest.starts_with('/');  // An escaped slash has to be there, so `**` takes a folder at once.
    } else {
      star_ = now_;
    }
    return true;
  }

  bool retry() {
    if (star_.pattern != kNoPlace && star_.path < path_.size() && path_[star_.path] != '/') {
      ++star_.path;
      now_ = star_;
      return true;
    }
    const std::size_t slash = folders_.pattern == kNoPlace ? kNoPlace : path_.find('/', folders_.path);
    if (slash == kNoPlace) return false;
    star_ = {};
    folders_.path = slash + 1;
    now_ = folders_;
    return true;
  }

  std::string_view pattern_;
  std::string_view path_;
  Position now_{0, 0};
  Position star_;
  Position folders_;
};

}  // namespace

bool wildcard_match(std::string_view pattern, std::string_view path) {
  return Matcher(pattern, path).run();
}

std::string literal_pattern(std::string_view text) {
  return with_mark_before(text, "\\*?[ ", '\\');
}

std::string_view wildcard_fault(std::string_view pattern) {
  while (!pattern.empty()) {
    const std::size_t length = step(pattern, 'x').length;
    if (length == 0)
      return pattern.front() == '[' ? "it has an unclosed [ or an unknown [:class:]"
                                    : "it ends in a backslash";
    pattern.remove_prefix(length);
  }
  return {};
}

}  // namespace licol::policy
