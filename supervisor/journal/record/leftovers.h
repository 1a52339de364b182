// What a run has left in git's folder that the host's git must not meet.
#pragma once

#include <set>

#include "supervisor/undo/record/change_tracker.h"
#include "supervisor/undo/store/changes.h"

namespace licol::journal {

// The start of each URL that has a stand-in for its login, up to the path.
using StandInUrls = std::set<std::string>;

// Once no jail is left: takes the commands that the run added out of an unfinished rebase or cherry-pick, and
// stand-ins out of the settings of the repositories that it cloned. That is on record as the run's last
// change. Returns a line for the user on each file.
[[nodiscard]] std::vector<std::string> repair_leftovers(const undo::Source& source,
                                                        const undo::Changes& changes,
                                                        const StandInUrls& stand_in_urls,
                                                        undo::ChangeTracker& change_tracker);

}  // namespace licol::journal
