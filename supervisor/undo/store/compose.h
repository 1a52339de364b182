#pragma once

#include "supervisor/undo/store/parts.h"

namespace licol::undo {

// What some parts of a run changed together: each path as it was before the first and after the last, with
// the gaps in which someone else changed it.
class Composer {
 public:
  // In their order.
  void add(PathChange next);
  void end_part();
  [[nodiscard]] Changes finish(const Store& store);

 private:
  // The paths whose earlier contents were left in the workspace, by the path that those are at.
  using MovedContents = std::multimap<std::string, std::string>;

  [[nodiscard]] bool removes_own_object(const Change& earlier, const PathChange& next) const;
  void follow_contents(const PathChange& next, bool is_after_gap);

  Changes all_;
  MovedContents moved_contents_;
  MovedContents new_moved_contents_;  // Of this part, whose own changes say nothing more about them.
};

}  // namespace licol::undo
