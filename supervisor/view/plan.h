#pragma once

#include "policy/load.h"
#include "sandbox/spec.h"
#include "supervisor/host/account.h"
#include "supervisor/view/scan.h"

namespace licol::view {

struct Plan {
  sandbox::View view;
  std::string start_folder;
  Findings findings;
};

// Works out what the jail sees. `variables` are the jail's, whose PATH names the toolchains.
[[nodiscard]] Result<Plan> plan_view(const policy::Policy& policy, const policy::Context& context,
                                     const Account& account, const Variables& variables);

}  // namespace licol::view
