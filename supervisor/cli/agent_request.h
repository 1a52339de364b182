// From the options of `licol agent` to its task, or to the conversation that it goes on with.
#pragma once

#include "supervisor/cli/options.h"
#include "supervisor/conductor/brief.h"

namespace licol {

// For -r without a run: lists them, and on a terminal asks which. Empty if none is chosen.
[[nodiscard]] Result<std::string> choose_run(const Session& session, const ProjectOptions& project);

// To resume, it changes to the earlier run's folder and puts that run's options before those in `flags`.
[[nodiscard]] Result<conductor::Brief> take_brief(const Account& account, const AgentOptions& options,
                                                  policy::Context& context, policy::Flags& flags);

}  // namespace licol
