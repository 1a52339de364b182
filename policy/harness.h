// A profile's [harness] table. docs/wrap.md describes the keys.
#pragma once

#include <set>

#include "policy/policy.h"

namespace licol::policy {

class Harness {
 public:
  explicit Harness(const HarnessTable& table) : table_(table) {}

  // Each is empty if the key is absent.
  [[nodiscard]] std::vector<std::string> list(const std::string& key) const;
  [[nodiscard]] std::string text(const std::string& key) const;
  [[nodiscard]] std::map<std::string, std::string> pairs(const std::string& key) const;
  // "logins.NAME" for each, to which a dot and one of its keys is added.
  [[nodiscard]] std::set<std::string> logins() const;
  [[nodiscard]] Origin origin(const std::string& key) const;

 private:
  const HarnessTable& table_;
};

// As TOML.
[[nodiscard]] std::string spell_harness(const std::string& key, const std::vector<std::string>& words);

}  // namespace licol::policy
