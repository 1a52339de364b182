// Which run, and which of its steps, a command is about.
#pragma once

#include "supervisor/cli/options.h"
#include "supervisor/journal/history/history.h"

namespace licol {

// The workspace that the command is in, with the runs that it had under an earlier path.
Result<std::string> workspace_of(const UserSession& session, const Invocation& invocation);

// The run that the command line names, or else this workspace's latest.
Result<journal::History> chosen_run(const UserSession& session, const Invocation& invocation);

struct ChosenChanges {
  journal::History history;  // Without its lists of files.
  undo::StepRange steps;
  undo::Changes changes;
};

// What the user typed, as `Changes` has it. Nothing unless the run changed it, or something in it.
[[nodiscard]] std::optional<std::string> path_among(const ChosenChanges& chosen, const std::string& typed);

enum class KilledUndo : std::uint8_t { is_a_run, stands_for_its_target };

// Of the run that the command line names, or else of this workspace's latest that changed something.
Result<ChosenChanges> chosen_changes(const UserSession& session, const Invocation& invocation,
                                     KilledUndo killed_undo);

}  // namespace licol
