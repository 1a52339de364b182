// Plans one more grant for jails that are running.
#pragma once

#include "policy/options/ceiling.h"
#include "supervisor/view/plan.h"

namespace licol::view {

// It has rules and a watcher of its own, which see only its tree.
struct LateGrant {
  policy::Policy policy;
  ViewPlan plan;
  std::optional<Mount> mount;  // Absent if the jails have it already.
};

// What the jails have by now.
struct Granted {
  const Layout& layout;
  const std::vector<GrantedTree>& trees;
  const Findings& findings;  // Of the run's own scan.
};

// Only the mounts with it. Fails if no jail may have that path.
Result<std::unique_ptr<LateGrant>> lay_out_late_grant(const policy::Policy& policy,
                                                      const policy::Context& context, const Account& account,
                                                      const Layout& layout, policy::GrantKind kind,
                                                      const policy::PathGrant& grant);

// `number` counts the run's late grants from 1.
Result<std::unique_ptr<LateGrant>> plan_late_grant(const policy::Policy& policy,
                                                   const policy::Context& context, const ViewPlan& first,
                                                   const Granted& granted, policy::GrantKind kind,
                                                   const policy::PathGrant& grant, std::size_t number);

}  // namespace licol::view
