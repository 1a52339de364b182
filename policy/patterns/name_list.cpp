#include "policy/patterns/name_list.h"

#include <algorithm>
#include <bit>
#include <utility>

#include <fmt/core.h>

namespace licol::policy {
namespace {

constexpr std::size_t kPatternsPerByteFilter = 64;

std::size_t slot(char byte) {
  return static_cast<unsigned char>(byte);
}

// Lets `byte` through, or every byte if it is empty.
void admit(std::array<std::uint64_t, 256>& slots, std::string_view byte, std::uint64_t bit) {
  if (byte.empty()) {
    for (std::uint64_t& bits : slots) bits |= bit;
  } else {
    slots[slot(byte.front())] |= bit;
  }
}

}  // namespace

Result<NameList> NameList::compile(std::vector<NameRule> rules, const Anchors& anchors) {
  NameList list;
  list.patterns_.reserve(rules.size());
  for (std::size_t i = 0; i < rules.size(); ++i) {
    auto patterns = TRY(compile_pattern(rules[i].text, anchors, rules[i].origin));
    for (NamePattern& pattern : patterns) list.add(std::move(pattern), i);
  }
  list.rules_ = std::move(rules);
  return list;
}

void NameList::add(NamePattern pattern, std::size_t rule) {
  const std::size_t position = patterns_.size() % kPatternsPerByteFilter;
  if (position == 0) byte_filters_.emplace_back();
  const std::uint64_t bit = std::uint64_t{1} << position;
  const std::string_view start = pattern.name_start;
  const std::string_view end = pattern.name_end;
  admit(byte_filters_.back().first, start.substr(0, 1), bit);
  admit(byte_filters_.back().last, end.empty() ? end : end.substr(end.size() - 1), bit);
  patterns_.push_back({std::move(pattern), rule});
}

const NameRule* NameList::match(const Candidate& candidate) const {
  if (candidate.name.empty()) return nullptr;
  for (std::size_t i = byte_filters_.size(); i-- > 0;) {
    const ByteFilter& byte_filter = byte_filters_[i];
    std::uint64_t bits =
        byte_filter.first[slot(candidate.name.front())] & byte_filter.last[slot(candidate.name.back())];
    while (bits != 0) {
      const auto position = kPatternsPerByteFilter - 1 - static_cast<std::size_t>(std::countl_zero(bits));
      const auto& [pattern, rule] = patterns_[i * kPatternsPerByteFilter + position];
      if (pattern.matches(candidate)) return pattern.negated ? nullptr : &rules_[rule];
      bits ^= std::uint64_t{1} << position;
    }
  }
  return nullptr;
}

const NameRule* NameList::rule_through(const Candidate& folder) const {
  for (const auto& [pattern, rule] : patterns_) {
    if (!pattern.negated && pattern.passes_through(folder)) return &rules_[rule];
  }
  return nullptr;
}

std::string NameList::fingerprint() const {
  std::string text = is_stock() ? "stock " : "list ";
  for (const auto& [pattern, rule] : patterns_) {
    text += fmt::format("{} {:d}{:d} {} {}{} {}", static_cast<int>(pattern.scope), pattern.negated,
                        pattern.folders_only, pattern.root.size(), pattern.root, pattern.glob.size(),
                        pattern.glob);
  }
  return text;
}

bool NameList::may_match_below(std::string_view folder) const {
  return std::ranges::any_of(patterns_, [folder](const Compiled& compiled) {
    return !compiled.pattern.negated && compiled.pattern.may_match_below(folder);
  });
}

}  // namespace licol::policy
