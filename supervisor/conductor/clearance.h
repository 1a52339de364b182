// Turns one of the model's calls into a job, and settles what has to be asked before it runs.
#pragma once

#include "supervisor/conductor/hooks.h"
#include "supervisor/conductor/library.h"
#include "supervisor/conductor/servers.h"

namespace licol::conductor {

class Clearance {
 public:
  Clearance(const policy::Policy& policy, journal::DecisionLog& decisions, const Workshop& workshop,
            const Servers& servers, const Library& library, Bench bench);

  // With the question that the rules, the mode and the hooks leave. Fails with the refusal, for the model.
  [[nodiscard]] Result<Job> cleared_job(const Block& call, const Json& arguments,
                                        const HookRuling& hooked) const;
  // Whether the mode asks about commands.
  [[nodiscard]] bool asks() const { return asking_rules_.has_value(); }

 private:
  [[nodiscard]] Job job_for(const std::string& tool, const Json& arguments) const;
  [[nodiscard]] std::optional<journal::Decision> question_about_command(
      const std::string& line, const policy::commands::TypedRuling& typed) const;

  const policy::Policy& policy_;
  journal::DecisionLog& decisions_;
  const policy::Loop& loop_;
  const Workshop& workshop_;
  const Servers& servers_;
  const Library& library_;
  Bench bench_;
  // As if commands.default were "ask", if the mode says so.
  std::optional<policy::commands::Rules> asking_rules_;
};

}  // namespace licol::conductor
