// What the recorders of one run share. It is made when the run first changes something.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <set>

#include "sandbox/os/thread.h"
#include "supervisor/undo/record/write_watch.h"
#include "supervisor/undo/store/git_paths.h"
#include "supervisor/undo/store/ignored.h"
#include "supervisor/undo/store/store.h"

namespace licol::undo {

struct Settings {
  std::string workspace;
  std::string run_folder;
  bool keeps_contents = true;
  Caps caps;
  std::function<std::string()> read_users_ignore_list;
  OnFailure on_failure;
};

// For many threads.
class UndoState {
 public:
  // If the run's folder has undo data already, it goes on from there.
  static Result<std::unique_ptr<UndoState>> open(const Settings& settings);
  UndoState(const Settings& settings, Workspace opened, Fd lock, std::string data_folder);

  // As `IgnoreRules` says. The first question about a path must come before it changes.
  [[nodiscard]] std::uint16_t ignored_length(const std::string& path, bool is_folder);
  // A file that git did not ignore stays so for undo, also when it is moved into an ignored folder.
  void remember_as_source(const Inode& file);
  [[nodiscard]] bool is_source(const Inode& file);

  [[nodiscard]] std::string value_of_ref(HostTree& tree, const GitPath& ref);
  [[nodiscard]] std::string commit_of_ref(HostTree& tree, const GitPath& ref);
  [[nodiscard]] std::shared_ptr<const git::Refs> packed_refs_in(HostTree& tree,
                                                                const std::string& git_folder);

  const Workspace workspace;
  const std::string folder;
  Store store;
  WriteWatch watch;
  std::atomic<std::uint64_t> numbers;  // Given to files so far.
  std::atomic<std::size_t> bytes = 0;  // Of memory, in the recorders.

 private:
  Fd lock_;
  std::mutex rules_mutex_;  // For these two.
  IgnoreRules rules_;
  std::set<Inode> sources_;
  std::mutex refs_mutex_;
  RefReader refs_;
};

}  // namespace licol::undo
