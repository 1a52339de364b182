#pragma once

#include "supervisor/daemon/keeper_link.h"
#include "supervisor/run/attend.h"
#include "supervisor/run/cells.h"
#include "supervisor/run/staff.h"
#include "supervisor/view/plan.h"
#include "supervisor/wrap/shells.h"

namespace licol {

namespace conductor {
struct Commission;
}

struct Supervision {
  daemon::KeeperLink& keeper;
  const view::Plan& plan;
  const policy::commands::TypedRuling& typed;  // Of the main command.
  const wrap::Shells& shells;                  // Of use only with a wrapped harness.
  const Fd& signals;
  conductor::Commission* commission = nullptr;  // For `licol agent`.
  bool stops_on_term = false;
};

// Serves the launched jails until the main command and the checks have ended: the brokers, the open guard,
// the watch for new secrets, the harness's shell, and the terminal. An error means that nothing ran.
[[nodiscard]] Result<Attended> supervise(Cells& cells, Staff& staff, const Supervision& run);

}  // namespace licol
