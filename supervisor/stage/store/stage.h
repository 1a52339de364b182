// A stage is a private, lasting overlay on a workspace. docs/formats.md has the layout of its folder.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandbox/os/fd.h"
#include "sandbox/os/text.h"
#include "supervisor/host/account.h"

namespace licol::stage {

// The layers that a stage puts on one folder of the host.
struct Area {
  std::string folder;

  [[nodiscard]] std::string upper() const { return join(folder, "upper"); }
  [[nodiscard]] std::string work() const { return join(folder, "work"); }
  // Between the upper layer and the host's folder: git's refs and index, as the stage has started from them.
  [[nodiscard]] std::string start() const { return join(folder, "start"); }
};

struct Stage {
  std::string name;
  std::string folder;
  std::string workspace;

  [[nodiscard]] Area tree() const { return {join(folder, "tree")}; }
  // For the git folder of a linked worktree or a submodule, which lies outside the workspace.
  [[nodiscard]] Area git() const { return {join(folder, "git")}; }
  [[nodiscard]] Area home() const { return {join(folder, "home")}; }
};

// Held by whoever runs in the stage, applies it or discards it.
struct LockedStage : Stage {
  Fd lock;
};

// Each fails if the name is not fit for one.
Result<Stage> find_stage(const Account& account, const std::string& workspace, const std::string& name);
Result<LockedStage> find_or_make_stage(const Account& account, const std::string& workspace,
                                       const std::string& name);

// By name.
[[nodiscard]] std::vector<Stage> list_stages(const Account& account, const std::string& workspace);

// Fails at once if the stage is in use.
Result<LockedStage> lock_stage(const Stage& stage);

[[nodiscard]] bool is_in_use(const Stage& stage);

Result<> discard(const LockedStage& stage);

// Takes an applied stage away into the folder of the run that has applied it.
Result<> retire(const LockedStage& stage, const std::string& run_folder);
// Returns its name, which is another if that has been taken since. Nothing if that run has no stage.
std::optional<std::string> bring_back(const Account& account, const std::string& workspace,
                                      const std::string& name, const std::string& run_folder);

}  // namespace licol::stage
