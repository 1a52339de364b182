#pragma once

#include <csignal>
#include <optional>
#include <set>

#include "sandbox/jail.h"
#include "supervisor/approvals/desk.h"

namespace licol {

struct Attended {
  std::optional<sandbox::Report> last_report;  // Absent if init was killed.
  bool interrupted_by_key = false;             // The user pressed Ctrl-C.
  int stopped_by = 0;                      // The signal, if one has ended the run as its time limit would.
  std::string failure;                     // Why there is no report, if known.
  std::string denial;                      // Why the typed command was not started.
  bool was_asked_to_end = false;           // By a signal that was passed on.
  std::optional<journal::Ending> verdict;  // Of the checks.
  std::vector<std::string> stand_ins_read;
  std::set<std::string> stand_in_urls;  // As guard::Substitutes gives them.
};

// What `licol stop` sends. SIGTERM is passed on to the command, which may ignore it.
[[nodiscard]] inline int stop_signal() {
  return SIGRTMIN;
}

// Blocks the signals that `attend` handles.
[[nodiscard]] Result<Fd> take_signals();
// Lets them have their usual effect again, but for those that came meanwhile.
void release_signals(const Fd& signals);

// Stays with the jail until its command ends: relays the terminal, passes signals on, and takes part in the
// shell's job control as the command itself would. With `stops_on_term`, SIGTERM acts as `licol stop` does.
[[nodiscard]] Attended attend(const sandbox::Jail& jail, const Fd& signals, Terminal& terminal,
                              approvals::Desk& desk, bool stops_on_term);

// Before the command starts: serves the desk until no question is open.
void await_answers(const Fd& signals, Terminal& terminal, approvals::Desk& desk);
// After it has ended: serves the desk while another thread does `work`. That gets a descriptor which becomes
// readable if a signal asks licol to end. Returns that signal, or 0.
int attend_to_work(const Fd& signals, Terminal& terminal, approvals::Desk& desk,
                   const std::function<void(const Fd& interrupted)>& work);

// Ends this process by SIGINT, which is how a shell knows to leave its loop or script too.
void pass_interrupt_to_shell();

}  // namespace licol
