// Plans the undo of what a run did in git's folders.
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

// ref_planner.cpp
// Plans refs, their reflogs and the stash. Returns every ref with the value that it has after the undo.
Result<std::map<GitPath, std::string>> plan_refs(const GitPlanning& planning);

// index_planner.cpp
// Plans one index, entry by entry. `head` is the commit that is checked out after the undo.
Result<> plan_index(const GitPlanning& planning, const GitChange& index, const std::string& head);

class GitPlanner {
 public:
  GitPlanner(const UndoRequest& request, Versions& versions, git::Shell& shell, FilePlanner& files,
             UndoPlan& plan)
      : request_(request),
        versions_(versions),
        tree_(versions.tree()),
        shell_(shell),
        files_(files),
        plan_(plan),
        folders_(request.changes, tree_) {}

  // Gets each of the run's changes, chosen or not. Returns false for one that is not git's.
  [[nodiscard]] bool take(std::string_view path, const Change& change);
  Result<> finish();

 private:
  [[nodiscard]] const Change* change_of(const std::string& path) const {
    return find_change(request_.changes, path);
  }
  Result<> plan_folder(const std::string& folder, const std::vector<GitChange>& changes);
  Result<> plan_made(const std::string& folder, const std::vector<GitChange>& changes);
  Result<bool> is_someone_elses(const std::string& path, const Status& status, bool was_folder_made);
  Result<> plan_entry(const GitChange& entry, RepositoryChanges& repository, GitPlan& edits);
  void spare_made(const std::string& git_folder_or_link, const std::string& label);
  Result<> plan_reftable(const std::vector<GitChange>& tables);
  Result<> plan_repository(RepositoryChanges& repository, GitPlan& edits);
  Result<> plan_link_file(const GitChange& link);
  Result<> check_is_idle(const GitPlan& edits);

  const UndoRequest& request_;
  Versions& versions_;
  HostTree& tree_;
  git::Shell& shell_;
  FilePlanner& files_;
  UndoPlan& plan_;
  GitFolders folders_;
  std::map<std::string, std::vector<GitChange>> by_folder_;
  std::vector<GitChange> link_files_;  // Files named `.git`.
  std::map<std::string, RepositoryChanges> repositories_;
  std::map<std::string, GitPlan> edits_;
};

// With the jail that it asks ready, and told where a shallow clone's history ends.
Result<git::Objects> open_objects(const GitPlan& edits, HostTree& tree, git::Shell& shell);

}  // namespace licol::undo
