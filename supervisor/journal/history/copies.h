// The copies that a workspace's runs keep, taken together.
#pragma once

#include "supervisor/journal/log/runs.h"
#include "supervisor/undo/store/versions.h"

namespace licol::journal {

// What a run left in a file may have been saved by a later step or run that changed it, or still be in its
// stage. The search starts only when it is first needed.
[[nodiscard]] undo::Versions::LaterCopies later_copies(const Account& account, const StoredRun& run,
                                                       const std::string& workspace);

// Removes the earlier runs' copies of ignored files, once enough newer ones are kept.
void drop_old_ignored_copies(const Account& account, const StoredRun& latest, const std::string& workspace);

}  // namespace licol::journal
