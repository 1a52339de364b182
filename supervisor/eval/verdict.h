// Reads a finished trial. Its outcome comes from licol's exit status and journal, which no jail can write.
#pragma once

#include "supervisor/eval/trial.h"

namespace licol::eval {

struct TrialLog {
  Words notices;             // What licol said before the work began, such as that a limit is missing.
  std::string conversation;  // Where that file would be.
};

// Fills in the trial's result.
[[nodiscard]] TrialLog judge_trial(Trial& trial, int exit_status);

}  // namespace licol::eval
