#pragma once

#include "supervisor/journal/record.h"
#include "supervisor/network/gateway_link.h"
#include "supervisor/run/attend.h"
#include "supervisor/view/plan.h"

namespace licol {

// Serves a launched jail until its command ends: the broker, the watch for new secrets, and the terminal.
// An error means that nothing ran.
[[nodiscard]] Result<Attended> supervise(const sandbox::Jail& jail, const policy::Policy& policy,
                                         const view::Plan& plan, journal::Record& record,
                                         network::GatewayLink& gateway, const Fd& signals,
                                         Terminal& terminal);

}  // namespace licol
