// A path's base is what the host had there when the stage first changed it. `licol apply` merges from that.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "supervisor/stage/store/stage.h"
#include "supervisor/undo/store/host_tree.h"
#include "supervisor/undo/store/ignored.h"
#include "supervisor/undo/store/store.h"

namespace licol::stage {

// Takes an absolute path on the host.
using IsSecret = std::function<bool(const std::string& path)>;

// In a base of a file, `contents` is `saved` if the store has a copy, and `lost` if it has none. It is
// `unknown` if the host changed the file at about the same time, so that the stage may have started from
// another version than the copy. In a base of a folder, it is `lost` once the stage has removed that folder.
// Paths are from the workspace. For one thread.
class Bases {
 public:
  static Result<std::unique_ptr<Bases>> load(const Account& account, const Stage& stage);
  Bases(const Account& account, Stage stage, undo::Workspace workspace, undo::Workspace upper);

  [[nodiscard]] const Stage& stage() const { return stage_; }
  [[nodiscard]] const std::map<std::string, undo::Snapshot>& all() const { return bases_; }
  [[nodiscard]] const undo::Store& store() const { return store_; }
  [[nodiscard]] const undo::Workspace& workspace() const { return workspace_; }
  [[nodiscard]] const undo::Workspace& upper() const { return upper_; }
  // By the host's lists, so that a stage cannot hide a change.
  std::uint16_t ignored_length(const std::string& path, bool is_folder);
  // A repository that the host has is no part of the stage's changes.
  [[nodiscard]] bool is_hosts_repository(const std::string& path) const;

  // The rest needs the stage's lock.

  // When the last run in the stage began, if that was killed. Otherwise 0.
  [[nodiscard]] std::int64_t unfinished_since() const { return unfinished_since_; }
  Result<> mark_unfinished(std::int64_t since);

  struct Look {
    const IsSecret& is_secret;
    // Whatever the host had changed by then, the stage saw when it changed a path.
    std::int64_t seen_until = 0;
    // If there is one, a jail may be writing. It gets each folder of the upper layer before that is listed.
    std::function<void(const std::string& path, const Fd& folder)> enters;
  };
  // Each gives a base to what has none in the upper layer: to one path and what lies below it, or to all.
  Result<> note(const std::string& path, const Look& look);
  Result<> note_all(const Look& look);
  // Before a jail writes: the host may have got a folder of the same name as one that the stage has made.
  Result<> note_folders_now_shared(const IsSecret& is_secret);
  // Once no jail is left. Also takes out of the stage what it has done to a secret before that was masked.
  Result<> finish(const IsSecret& is_secret);

  // The host has got the stage's version of these paths. `run_folder` keeps the bases that they had.
  Result<> advance(const std::vector<std::string>& paths, const std::string& run_folder);
  // Returns false if that run has advanced none.
  Result<bool> take_back(const std::string& run_folder);
  // A base with no copy is known by the host's inode, and an undo may have put another in its place.
  Result<> follow_restored_files();

 private:
  Result<> read_log(const std::string& file);
  Result<> set(const std::string& path, undo::Snapshot base);
  Result<> note_entry(const std::string& path, int folder, const Look& look);
  Result<> note_folder(const std::string& path, int parent, const Look& look);
  Result<> note_removed_folder(const std::string& path, const Look& look);
  Result<> capture(const std::string& path, undo::HostTree& tree, const Look& look);
  Result<> keep_contents(const std::string& path, undo::HostTree& tree, undo::Snapshot& base);
  Result<> rewrite_log();

  Stage stage_;
  undo::Workspace workspace_;
  undo::Workspace upper_;
  undo::Store store_;
  undo::IgnoreRules ignore_rules_;
  std::map<std::string, undo::Snapshot> bases_;
  std::int64_t unfinished_since_ = 0;
  std::uint64_t numbers_ = 0;
  Fd log_;
};

}  // namespace licol::stage
