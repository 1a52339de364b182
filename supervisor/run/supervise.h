#pragma once

#include "supervisor/daemon/keeper_link.h"
#include "supervisor/journal/record.h"
#include "supervisor/network/gateway_link.h"
#include "supervisor/run/attend.h"
#include "supervisor/view/plan.h"

namespace licol {

// All that judges and records on the jail's behalf. The gateway uses it until that has finished too.
struct Staff {
  Staff(approvals::Desk::Office office, const policy::commands::Rules& rules,
        policy::commands::TypedRuling typed)
      : record(office.record),
        terminal(office.terminal),
        desk(std::move(office)),
        usher(rules, std::move(typed), desk, record),
        clerk(record, desk, usher) {}
  ~Staff() { desk.close(); }

  journal::Record& record;
  Terminal& terminal;
  approvals::Desk desk;
  guard::Usher usher;
  network::Clerk clerk;
};

// Serves a launched jail until its command ends: the broker, the open guard, the watch for new secrets, and
// the terminal. An error means that nothing ran.
[[nodiscard]] Result<Attended> supervise(const sandbox::Jail& jail, daemon::KeeperLink& keeper,
                                         const policy::Policy& policy, const view::Plan& plan, Staff& staff,
                                         network::GatewayLink& gateway, const Fd& signals);

}  // namespace licol
