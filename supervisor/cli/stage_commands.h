// What the commands on stages share.
#pragma once

#include <memory>

#include "policy/model/context.h"
#include "policy/model/policy.h"
#include "supervisor/cli/options.h"
#include "supervisor/patch/patch.h"
#include "supervisor/stage/store/bases.h"

namespace licol {

Result<stage::Stage> chosen_stage(const UserSession& session, const Invocation& invocation);

// A stage that is held, with the rules that hold for the workspace now and those that its runs had.
struct JudgedStage {
  stage::LockedStage stage;
  policy::Context context;
  policy::Policy policy;
  std::unique_ptr<stage::Bases> bases;
};

// It first completes what a killed run has left undone.
Result<JudgedStage> open_to_judge(const UserSession& session, const Invocation& invocation,
                                  const stage::Stage& stage);

Result<int> show_stages_diff(UserSession& session, const Invocation& invocation);

// As `licol diff` does. Returns its exit status.
Result<int> print_patch(patch::PatchMaker& maker, const undo::Changes& changes);

}  // namespace licol
