// Someone may have built on any object, so none goes. What only pretends to be one would break the
// repository.
#pragma once

#include "supervisor/undo/revert/ref_planner.h"

namespace licol::undo {

// A file of one of the run's new packs, which only git can check.
[[nodiscard]] bool is_new_pack_file(const GitChange& object);

[[nodiscard]] Result<> plan_object(const GitChange& object, HostTree& tree, FilePlanner& files);
[[nodiscard]] Result<> plan_new_packs(const GitPlanning& planning, const std::vector<GitChange>& pack_files);

}  // namespace licol::undo
