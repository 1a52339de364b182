#include "sandbox/os/files.h"
#include "supervisor/cli/journal_commands.h"
#include "supervisor/host/messages.h"
#include "supervisor/journal/patch.h"

namespace licol {

Result<int> show_diff(const Session& session, const Invocation& invocation) {
  const journal::History history = TRY(chosen_run(session, invocation));
  TRY(check_is_over(history));
  const std::string& workspace = history.workspace;
  const undo::StepRange steps = TRY(chosen_steps(history, invocation.history));
  const undo::Changes changes = TRY(undo::load_changes(workspace, history.run.folder, steps));
  // A patch is exact in a file or a pipe. On a terminal, what a jail wrote must not drive it.
  const bool is_terminal = isatty(STDOUT_FILENO) == 1;
  const journal::Omissions omissions = TRY(
      journal::write_patch({session.account, history.run, workspace}, changes,
                           [&](const std::string& /*path*/, const std::string& patch) {
                             return write_all(STDOUT_FILENO, is_terminal ? printable_lines(patch) : patch);
                           }));
  for (const std::string& note : omissions.notes) say("{}", note);
  return omissions.has_failures ? 1 : 0;
}

}  // namespace licol
