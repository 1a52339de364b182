// What applying a stage to the workspace would do, worked out without touching anything.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "supervisor/git/shell.h"
#include "supervisor/stage/apply/host_rules.h"
#include "supervisor/stage/apply/outcome.h"
#include "supervisor/stage/store/bases.h"

namespace licol::stage {

struct TreeEdit {
  Status now;
  undo::Snapshot wanted;
  std::optional<std::string> text;  // In the place of the stage's contents.
  bool is_merged = false;
};

// Paths are from the workspace.
struct TreePlan {
  std::map<std::string, TreeEdit> edits;
  std::set<std::string> conflicts;
  LeftOut left_out;                  // The stage still has these afterwards.
  std::vector<std::string> notes;    // On changes that are dropped.
  std::vector<std::string> settled;  // The workspace has the stage's change to each afterwards.
};

struct TreeRequest {
  git::Shell& objects;
  const undo::Changes& changes;
  const std::vector<std::string>& chosen;  // With none, all paths.
};

// It asks only if there is no conflict.
Result<TreePlan> plan_tree(const TreeRequest& request, Bases& bases, HostRules& rules, const Ask& ask);

}  // namespace licol::stage
