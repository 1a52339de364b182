// Puts a stage into the view of a run's jails.
#pragma once

#include "supervisor/stage/store/stage.h"
#include "supervisor/view/plan.h"

namespace licol::stage {

// Fails with the remedy if no overlay can be mounted on this folder.
Result<> check_can_stage(const std::string& tree, const std::string& state_folder);

// Makes overlays of the workspace, its git folder and the jail's home.
Result<> add_to_plan(const LockedStage& stage, view::ViewPlan& plan);

// Lets a jail write without the broker, if overlays and folders in memory are all that it can write.
void write_natively_if_possible(sandbox::View& view);

}  // namespace licol::stage
