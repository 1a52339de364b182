// What the user's set-up adds to a run's network. None of it opens a host.
#pragma once

#include "policy/model/policy.h"
#include "supervisor/view/plan.h"

namespace licol {

// The company's certificate authorities. A variable that names the system's own bundle is passed on instead.
void trust_users_authorities(const view::ViewPlan& plan, const Variables& host, policy::Policy& policy,
                             Variables& variables);

// A registry's login is lent for installing, so whatever changes something there is a question.
void ask_before_writing_to_registries(const view::ViewPlan& plan, policy::Policy& policy);

}  // namespace licol
