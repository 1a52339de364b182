#pragma once

#include "supervisor/guard/usher.h"
#include "supervisor/run/roster.h"

namespace licol {

// All that judges and records on the jails' behalf. The gateways use it until they have finished too.
struct Staff {
  Staff(approvals::Desk::Office office, const policy::commands::Rules& command_rules)
      : policy(office.policy),
        rules(command_rules),
        record(office.record),
        terminal(office.terminal),
        desk(std::move(office)),
        usher(rules, desk, record) {}
  ~Staff() { desk.close(); }  // NOLINT(bugprone-exception-escape): as for the desk.

  const policy::Policy& policy;
  const policy::commands::Rules& rules;
  journal::Record& record;
  Terminal& terminal;
  approvals::Desk desk;
  guard::Usher usher;
  std::unique_ptr<Roster> roster;  // In a run with steps.
};

}  // namespace licol
