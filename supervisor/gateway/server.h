// The gateway at work: takes what comes in at each door, until the supervisor says that the jail is gone.
#pragma once

#include "supervisor/gateway/authority.h"
#include "supervisor/gateway/doors.h"
#include "supervisor/gateway/login_store.h"

namespace licol::gateway {

struct Premises {
  Config config;
  std::optional<Authority> authority;
  std::optional<LoginStore> logins;
  std::vector<Door> published;
};

// Joins the jail, confines itself, and reports that it is ready. Returns only if it could not.
[[nodiscard]] Result<> serve(const Channel& supervisor, Premises& premises, Fd init);

}  // namespace licol::gateway
