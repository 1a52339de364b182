#include "policy/syntax/text.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <utility>

#include <fmt/core.h>
#include <utf8cpp/utf8.h>

namespace licol::policy {
namespace {

constexpr std::size_t kExcerptBytes = 200;

struct Character {
  std::uint32_t code = 0;
  std::size_t length = 0;
};

Character decode(std::string_view text) {
  const std::string_view start = text.substr(0, 4);
  const char* next = text.begin();
  if (utf8::find_invalid(next, start.end()) == next) return {};
  const std::uint32_t code = utf8::unchecked::next(next);
  return {code, static_cast<std::size_t>(next - text.begin())};
}

// Controls, and the marks that hide or reorder text on a terminal.
bool is_invisible(std::uint32_t code) {
  constexpr std::array<std::pair<std::uint32_t, std::uint32_t>, 7> kRanges{{{0, 0x1F},
                                                                            {0x7F, 0xA0},
                                                                            {0x61C, 0x61C},
                                                                            {0x200B, 0x200F},
                                                                            {0x2028, 0x202E},
                                                                            {0x2060, 0x2069},
                                                                            {0xFEFF, 0xFEFF}}};
  return std::ranges::any_of(
      kRanges, [code](const auto& range) { return code >= range.first && code <= range.second; });
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::size_t character_length(std::string_view text) {
  return decode(text).length;
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const auto [code, length] = decode(text);
    if (length == 0) {
      // TOML has no escape for a raw byte. The long form keeps it apart from the character of that number.
      quoted += fmt::format("\\U{:08X}", static_cast<unsigned char>(text.front()));
    } else if (is_invisible(code)) {
      quoted += fmt::format("\\u{:04X}", code);
    } else {
      if (code == '"' || code == '\\') quoted += '\\';
      quoted += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return quoted + '"';
}

std::string excerpt(std::string_view text) {
  return text.size() <= kExcerptBytes ? quote(text) : quote(text.substr(0, kExcerptBytes)) + "...";
}

bool is_word(std::string_view text, std::string_view others) {
  return !text.empty() && std::ranges::all_of(text, [others](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           others.find(c) != std::string_view::npos;
  });
}

bool is_blank(std::string_view text) {
  return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

bool is_listed(std::string_view list, std::string_view word) {
  while (!list.empty()) {
    const std::string_view first = list.substr(0, list.find(' '));
    if (first == word) return true;
    list.remove_prefix(std::min(first.size() + 1, list.size()));
  }
  return false;
}

std::string as_typed(std::span<const std::string> words) {
  std::string line;
  for (const std::string& word : words) {
    const bool is_first = line.empty();
    if (!is_first) line += ' ';
    if (is_word(word, is_first ? "-_./:@%+,^" : "-_./:=@%+,^") && !word.ends_with(',')) {
      line += word;
      continue;
    }
    line += '\'';
    for (const char next : word) line += next == '\'' ? "'\\''" : std::string(1, next);
    line += '\'';
  }
  return line;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string with_mark_before(std::string_view text, std::string_view characters, char mark) {
  std::string marked;
  for (const char c : text) {
    if (characters.find(c) != std::string_view::npos) marked += mark;
    marked += c;
  }
  return marked;
}

std::string_view nearest(std::string_view typed, const std::vector<std::string_view>& candidates) {
  const std::string word = lower_case(typed.substr(0, kExcerptBytes));
  std::string_view best;
  std::size_t best_distance = word.size() < 4 ? 2 : 3;
  for (const std::string_view candidate : candidates) {
    const bool same_stem = word.size() >= 3 && (word.starts_with(candidate) || candidate.starts_with(word));
    const std::size_t distance = std::min(edit_distance(word, candidate), same_stem ? 1 : best_distance);
    if (distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

}  // namespace licol::policy
