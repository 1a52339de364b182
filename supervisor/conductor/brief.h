// What the user asks of `licol agent`, with what an earlier run leaves to do.
#pragma once

#include "supervisor/conductor/recording.h"
#include "supervisor/run/run.h"

namespace licol::conductor {

struct Brief {
  Occasion occasion;
  State state;  // With a result for every call.
  std::optional<Recording> recording;
  std::string resumes;  // A run's id.
  Fd earlier_lock;      // Held until this run has a conversation, so that no two go on from one.
  bool prints_json = false;
  std::vector<std::string> history;
};

// For -r without a run: lists them, and on a terminal asks which. Empty if none is chosen.
[[nodiscard]] Result<std::string> choose_run(const Session& session, const ProjectOptions& project);

// To resume, it changes to the earlier run's folder and puts that run's options before those in `flags`.
[[nodiscard]] Result<Brief> take_brief(const Account& account, const AgentOptions& options,
                                       policy::Context& context, policy::Flags& flags);

}  // namespace licol::conductor
