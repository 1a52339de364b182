// Makes an undo's changes on the host, each on record as a jail's would be.
#pragma once

#include "supervisor/undo/record/change_tracker.h"

namespace licol::undo {

// Paths are as `Changes` has them. For one thread.
class Editor {
 public:
  using Edit = std::function<Result<>(const Name& name)>;

  // With no change tracker the undo cannot itself be undone, and needs next to no room.
  Editor(const Workspace& workspace, ChangeTracker* change_tracker, StepNumber step)
      : change_tracker_(change_tracker),
        step_(step),
        tree_(workspace, S_IWUSR | S_IXUSR),
        other_tree_(workspace, S_IWUSR | S_IXUSR) {}

  [[nodiscard]] HostTree& tree() { return tree_; }
  [[nodiscard]] bool keeps_record() const { return change_tracker_ != nullptr; }

  // `edit` puts something new in the place of whatever is there.
  Result<> put(std::string_view path, const Edit& edit);
  Result<> change(std::string_view path, Touch touch, const Edit& edit);
  // A folder must be empty. What is missing is no error.
  Result<> remove(std::string_view path);
  Result<> rename(std::string_view from, std::string_view to);
  // Gives a file a further name.
  Result<> link(std::string_view from, std::string_view to);

 private:
  using Recorded = std::function<Result<>(Recorder&, const std::string& path, const Status&, const Act&)>;

  Result<> make(std::string_view path, const Recorded& record, const Edit& edit);

  ChangeTracker* change_tracker_;
  StepNumber step_;
  HostTree tree_;
  HostTree other_tree_;
  std::size_t edits_ = 0;
};

// In one step, whatever has the name now.
Result<> link_over(const Name& from, const Name& to);

}  // namespace licol::undo
