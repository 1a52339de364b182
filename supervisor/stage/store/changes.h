// What a stage has changed in the workspace's files.
#pragma once

#include "supervisor/stage/store/bases.h"
#include "supervisor/undo/record/change_tracker.h"

namespace licol::stage {

// Each `before` is a base, and each `after` is in the upper layer. Sockets and pipes count as missing.
Result<undo::Changes> list_changes(Bases& bases);

// Whether two trees have the same at this path: type, rights, and contents or target.
[[nodiscard]] bool is_same_in_both(const std::string& path, undo::HostTree& one, undo::HostTree& other);
// The same for a tree and a base.
[[nodiscard]] bool is_as_base(const std::string& path, undo::HostTree& tree, const undo::Snapshot& base,
                              const Bases& bases);

// Keeps them with a run that began at `began`, for its log, diff and report. Of what git ignores, it keeps
// only what that run has changed.
Result<> record_changes(Bases& bases, std::int64_t began, undo::ChangeTracker& change_tracker);

}  // namespace licol::stage
