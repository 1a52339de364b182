// Shows a running jail one more folder, file or socket of the host. The caller has the trees to itself.
#pragma once

#include "supervisor/run/run_jails.h"
#include "supervisor/view/plan.h"

namespace licol {

// Fails with the remedy if the jail cannot get it before its next start.
Result<> check_takes_mount(const JailHandle& jail, const sandbox::Zones& zones, const sandbox::Mount& mount);

// It gets the plan's masks and substitutes out of the jail's sight, and only then its place. `name` is new in
// the mask store.
Result<> add_late_tree(JailHandle& jail, sandbox::Zones& zones, const sandbox::Mount& mount,
                       const view::ViewPlan& plan, const std::string& name);
// Landlock's rules are fixed, so it lies in the supplied folder, and its own path gets a link.
Result<> add_late_socket(const JailHandle& jail, const sandbox::Mount& mount, const std::string& typed,
                         const std::string& name);

}  // namespace licol
