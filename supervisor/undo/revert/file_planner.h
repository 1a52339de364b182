// Plans the undo of paths that are treated as plain files.
#pragma once

#include "supervisor/git/merge.h"
#include "supervisor/undo/revert/plan.h"
#include "supervisor/undo/revert/revert.h"

namespace licol::undo {

// Each path that it gets must outlive the plan.
class FilePlanner {
 public:
  FilePlanner(const UndoRequest& request, Versions& versions, UndoPlan& plan)
      : request_(request), versions_(versions), tree_(versions.tree()), plan_(plan) {}

  // A conflict is called `label`, or else by its path.
  Result<> add(std::string_view path, const Change& change, Merge merge = git::merge_text,
               const std::string& label = {});
  // For what is no loss if it stays.
  Result<> add_if_as_left(std::string_view path, const Change& change);
  // These two are for whatever is there now.
  Result<> restore(std::string_view path, const Snapshot& before);
  void remove(std::string_view path);
  // The folder stays with all that is in it, even under --force. With a label, that is a conflict.
  void spare(const std::string& folder, const std::string& label);
  [[nodiscard]] bool is_spared(std::string_view path) const;
  [[nodiscard]] bool will_remove(std::string_view path) const;

  // Adds what the edits need: room for them, and the folders above them.
  Result<> finish();

 private:
  Result<> put(std::string_view path, const Snapshot& now, Reverted reverted, const std::string& label);
  [[nodiscard]] bool is_done(const Snapshot& now, const Reverted& reverted) const;
  [[nodiscard]] const Change* changed_by_killed_undo(std::string_view path, const Snapshot& now) const;
  Result<> add_holder(std::string_view path);
  Result<> clear_below(std::string_view path);
  Result<> make_way(std::string_view path);
  void keep_spared();

  const UndoRequest& request_;
  Versions& versions_;
  HostTree& tree_;
  UndoPlan& plan_;
  std::set<std::string> cleared_;
  std::set<std::string> ways_;
  std::set<std::string> holders_;
  std::set<std::string> spared_;
};

// Where a file that exists only in the workspace waits between its two paths.
[[nodiscard]] std::string waiting_name(const Snapshot& moved);

}  // namespace licol::undo
