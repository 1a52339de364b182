// Changes git's files as git would, under the same locks.
#pragma once

#include "supervisor/undo/record/editor.h"
#include "supervisor/undo/revert/plan.h"

namespace licol::undo {

class GitWriter {
 public:
  GitWriter(Editor& editor, std::size_t id_bytes)
      : editor_(editor), tree_(editor.tree()), id_bytes_(id_bytes) {}

  // Gets a file's text, which is empty if it is missing. An empty result removes it.
  using Rewrite = std::function<Result<std::string>(const std::string& text)>;
  Result<> rewrite(const std::string& path, const Rewrite& edit);

  // Fails unless the ref still has the value `now`. An empty `wanted` deletes it, with its reflog.
  Result<> set_ref(const GitPath& ref, const std::string& now, const std::string& wanted);
  // Adds a line to the reflog, where git keeps one.
  Result<> log(const GitPath& ref, const std::string& old_id, const std::string& new_id);
  Result<> edit_index(const IndexEdit& edit);
  Result<> make_folders(const std::string& folder);

 private:
  Result<> with_lock(const std::string& path, const Act& act);
  // Without `modified`, it gets the present time.
  Result<> write(const std::string& path, const std::string& text,
                 std::optional<std::int64_t> modified = std::nullopt);
  Result<> remove_empty_folders(std::string folder, const std::string& top);

  Editor& editor_;
  HostTree& tree_;
  std::size_t id_bytes_;
  RefReader refs_;
};

}  // namespace licol::undo
