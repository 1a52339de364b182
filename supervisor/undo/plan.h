// What an undo would do, worked out without touching anything.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "supervisor/undo/store.h"

namespace licol::undo {

struct Step {
  Image now;
  Image wanted;
};

struct Plan {
  std::map<std::string, Step> steps;  // With those that only --force may take.
  std::set<std::string> conflicts;    // Changed since the run.
  std::set<std::string> lost;
};

// `paths` are from the workspace, and none means all. `midway` is what a killed undo of the same run changed.
[[nodiscard]] Result<Plan> plan_undo(Tree& tree, const Store& store, const Changes& changes,
                                     const std::vector<std::string>& paths, const Changes& midway);

[[nodiscard]] bool is_chosen(const std::string& path, const std::vector<std::string>& paths);

// Where a file that exists only in the workspace waits between its two paths.
[[nodiscard]] std::string waiting_name(const Image& moved);

}  // namespace licol::undo
