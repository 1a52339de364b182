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

// `layout` is what the jails see by now, and `known` what the run's own scan has found. `number` counts the
// run's late grants from 1.
Result<std::unique_ptr<LateGrant>> plan_late_grant(const policy::Policy& policy,
                                                   const policy::Context& context, const ViewPlan& first,
                                                   const Layout& layout, const Findings& known,
                                                   policy::GrantKind kind, const policy::PathGrant& grant,
                                                   std::size_t number);

}  // namespace licol::view
