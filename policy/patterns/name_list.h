// The patterns of one key in one file, where the last one to match decides, as in a .gitignore.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "policy/patterns/name_pattern.h"
#include "policy/syntax/origin.h"

namespace licol::policy {

struct NameRule {
  std::string text;  // As written.
  Origin origin;

  bool operator==(const NameRule&) const = default;
};

class NameList {
 public:
  static Result<NameList> compile(std::vector<NameRule> rules, const Anchors& anchors);

  // The last rule that matches this very name, or null if there is none or it starts with `!`. Never
  // allocates.
  [[nodiscard]] const NameRule* match(const Candidate& candidate) const;

  [[nodiscard]] const NameRule* rule_through(const Candidate& folder) const;
  [[nodiscard]] bool may_match_below(std::string_view folder) const;

  [[nodiscard]] const std::vector<NameRule>& rules() const { return rules_; }
  [[nodiscard]] bool is_stock() const {
    return !rules_.empty() && rules_.front().origin.author == Author::stock;
  }

  // The same for two lists only if they match alike.
  [[nodiscard]] std::string fingerprint() const;

  bool operator==(const NameList& other) const { return rules_ == other.rules_; }

 private:
  struct Compiled {
    NamePattern pattern;
    std::size_t rule;
  };

  // For 64 patterns, a bit each: which of them allow a name to start, and to end, with a given byte.
  struct ByteFilter {
    std::array<std::uint64_t, 256> first{};
    std::array<std::uint64_t, 256> last{};
  };

  void add(NamePattern pattern, std::size_t rule);

  std::vector<NameRule> rules_;
  std::vector<Compiled> patterns_;
  std::vector<ByteFilter> byte_filters_;
};

}  // namespace licol::policy
