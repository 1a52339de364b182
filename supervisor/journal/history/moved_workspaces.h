// Runs are kept by their workspace's path. This carries them along when the workspace moves.
#pragma once

#include "supervisor/journal/log/runs.h"

namespace licol::journal {

// Lets the folder that the run works in be found again under another path.
void note_identity(const Account& account, const StoredRun& run, const std::string& workspace);

// For a folder that was renamed. It costs two calls if nothing has moved.
void follow_move(const Account& account, const std::string& workspace);

// The same from the other end: looks at each folder beside this path, if its latest run was in another folder
// than is there now.
void follow_renames_beside(const Account& account, const std::string& former);

// For a move to another file system, and for runs that do not know their folder: takes the runs of a
// workspace that is gone, if a file that one of them left is here.
void search_for_moved_runs(const Account& account, const std::string& workspace);

// On the user's word.
void take_runs_over(const Account& account, const std::string& former, const std::string& workspace);

// Removes the notes on workspaces that have neither runs nor a home any more.
void forget_unused_identities(const Account& account);

}  // namespace licol::journal
