#include "sandbox/os/files.h"
#include "supervisor/cli/chosen_run.h"
#include "supervisor/cli/journal_commands.h"
#include "supervisor/cli_common/messages.h"
#include "supervisor/patch/patch.h"

namespace licol {

Result<int> show_diff(const UserSession& session, const Invocation& invocation) {
  const ChosenChanges chosen = TRY(chosen_changes(session, invocation, KilledUndo::is_a_run));
  const undo::Workspace workspace = TRY(undo::Workspace::open(chosen.history.workspace));
  if (const std::string undone = chosen.history.undoes(); !undone.empty() && invocation.history.run.empty())
    say("this is the diff of an undo; `licol diff {}` has that of the run that it undid", undone);
  // A patch is exact in a file or a pipe. On a terminal, what a jail wrote must not drive it.
  const bool is_terminal = isatty(STDOUT_FILENO) == 1;
  patch::PatchMaker maker(session.account, chosen.history.run, workspace, &session.git);
  const patch::Omissions omissions =
      TRY(maker.write(chosen.changes, [&](const std::string& /*path*/, const std::string& patch) {
        return write_all(STDOUT_FILENO, is_terminal ? printable_lines(patch) : patch);
      }));
  for (const std::string& note : omissions.notes) say("{}", note);
  return omissions.has_failures ? 1 : 0;
}

}  // namespace licol
