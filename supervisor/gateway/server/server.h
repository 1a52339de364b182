// The gateway at work: takes what comes in at each listener, until the supervisor says that the jail is gone.
#pragma once

#include "supervisor/gateway/common/login_store.h"
#include "supervisor/gateway/server/authority.h"
#include "supervisor/gateway/server/listeners.h"

namespace licol::gateway {

struct GatewayState {
  Config config;
  std::optional<Authority> authority;
  std::optional<LoginStore> logins;
  std::vector<Listener> published;
};

// Joins the jail, confines itself, and reports that it is ready. Returns only if it could not.
Result<> serve(const Channel& supervisor, GatewayState& state, Fd init);

}  // namespace licol::gateway
