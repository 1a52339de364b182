#pragma once

#include "policy/load.h"
#include "sandbox/spec.h"
#include "supervisor/host/account.h"
#include "supervisor/view/scan.h"

namespace licol::view {

// A folder as the scan met it.
struct Listed {
  Spot spot;
  std::int64_t changed = 0;  // Its change time, or 0 if a later change might leave that the same.
};

struct Plan {
  sandbox::View view;
  std::string start_folder;
  Findings findings;
  Layout layout;
  std::vector<Tree> trees;
  std::vector<Listed> listed;
};

[[nodiscard]] std::int64_t settled_change_time(const Fd& folder);

// Works out what the jail sees. `variables` are the jail's, whose PATH names the toolchains.
[[nodiscard]] Result<Plan> plan_view(const policy::Policy& policy, const policy::Context& context,
                                     const Account& account, const Variables& variables);

}  // namespace licol::view
