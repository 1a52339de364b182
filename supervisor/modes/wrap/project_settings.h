// A repository's settings for a harness, which can start programs in the agent jail and so need trust.
#pragma once

#include "policy/model/context.h"
#include "policy/model/harness.h"
#include "sandbox/os/result.h"
#include "supervisor/host/notify.h"

namespace licol::wrap {

// Each such file from the workspace down to the current folder, with a digest. Fails if they are too many.
Result<policy::Widening> project_settings(const policy::Harness& harness, const policy::Context& context,
                                          bool describes = false);

// Those that are not trusted, for every harness that has a profile.
[[nodiscard]] std::vector<policy::Widening> untrusted_project_settings(const policy::Context& context,
                                                                       const Notify& notify);

}  // namespace licol::wrap
