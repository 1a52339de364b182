#pragma once

#include <optional>

#include "sandbox/jail.h"
#include "supervisor/run/terminal.h"

namespace licol {

struct Attended {
  std::optional<sandbox::Report> last_report;  // Absent if init was killed.
  bool interrupted_by_key = false;             // The user pressed Ctrl-C.
};

// Launches the jail and stays with it until its command ends: relays the terminal, passes signals on, and
// takes part in the shell's job control as the command itself would.
[[nodiscard]] Result<Attended> launch_and_attend(const sandbox::Jail& jail, const sandbox::JailSpec& spec,
                                                 std::span<const Fd> cgroup_doors, Terminal& terminal);

// Ends this process by SIGINT, which is how a shell knows to leave its loop or script too.
void pass_interrupt_to_shell();

}  // namespace licol
