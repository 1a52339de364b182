// Which changed files git ignores. A run may have changed the rules, and cannot hide a file that way.
#pragma once

#include "supervisor/patch/sides.h"
#include "supervisor/undo/store/ignored.h"

namespace licol::patch {

class Ignoring {
 public:
  Ignoring(const Sides& sides, const std::string& users_list);

  // Then a fresh clone does not have it.
  [[nodiscard]] bool was_ignored(const std::string& path, const undo::Change& change);
  [[nodiscard]] bool is_left_out(const std::string& path, const undo::Change& change);

 private:
  [[nodiscard]] undo::IgnoreRules rules_of(Side side, const std::string& users_list) const;
  [[nodiscard]] bool is_generated(const std::string& path);

  const Sides& sides_;
  undo::IgnoreRules before_;
  undo::IgnoreRules after_;
  bool have_rules_changed_;
  std::map<std::string, bool> is_tagged_;
};

}  // namespace licol::patch
