#pragma once

#include "supervisor/undo/changes.h"
#include "supervisor/undo/ledger.h"

namespace licol::journal {

// Once no jail is left: takes the commands that the run added out of an unfinished rebase or cherry-pick.
// That is on record as the run's last change. Returns a line for the user on each file.
[[nodiscard]] std::vector<std::string> remove_planted_commands(const undo::Source& source,
                                                               const undo::Changes& changes,
                                                               undo::Ledger& ledger);

}  // namespace licol::journal
