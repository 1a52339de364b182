// A repository's settings for a harness, which can start programs in the agent jail and so need trust.
#pragma once

#include <set>

#include "policy/model/context.h"
#include "policy/model/harness.h"
#include "sandbox/os/result.h"
#include "supervisor/host/notify.h"
#include "supervisor/run/run_spec.h"

namespace licol::wrap {

// Where the harness looks for a project's settings, from the workspace down to the current folder.
[[nodiscard]] std::vector<std::string> places_of_settings(const policy::Harness& harness,
                                                          const policy::Context& context);

// Each file there, with a digest. Fails if they are too many.
Result<policy::Widening> project_settings(const policy::Harness& harness, const policy::Context& context,
                                          bool describes = false);

// Trusts them again if they differ from the `trusted` entries only by versions whose diffs were `approved`,
// as after a harness has saved an answer of "don't ask again".
Result<> keep_trust(const policy::Harness& harness, const RunSpec& spec,
                    const std::vector<std::string>& trusted, const std::set<std::string>& approved);

// Those that are not trusted, for every harness that has a profile.
[[nodiscard]] std::vector<policy::Widening> untrusted_project_settings(const policy::Context& context,
                                                                       const Notify& notify);

}  // namespace licol::wrap
