#pragma once

#include "supervisor/undo/revert/file_planner.h"
#include "supervisor/undo/revert/git_changes.h"

namespace licol::undo {

// What the planners of one repository work with.
struct GitPlanning {
  RepositoryChanges& changes;
  HostTree& tree;
  git::Objects& objects;
  FilePlanner& files;
  UndoPlan& plan;
  GitPlan& edits;
};

// Plans refs, their reflogs and the stash. Returns every ref with the value that it has after the undo.
[[nodiscard]] Result<std::map<GitPath, std::string>> plan_refs(const GitPlanning& planning);

}  // namespace licol::undo
