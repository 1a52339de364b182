// One write of a jail: holds it against the file rules, and has undo save what it needs first.
#pragma once

#include <mutex>
#include <set>

#include "sandbox/broker/write_handler.h"
#include "supervisor/enforce/file_rules.h"
#include "supervisor/journal/log/journal.h"
#include "supervisor/undo/record/recorder.h"

namespace licol::enforce {

// What the writes of one run have left for later ones. For many threads.
class WriteHistory {
 public:
  // What this run has made under a guarded name, and so may change again.
  [[nodiscard]] bool is_own(const Status& status);
  void adopt(const Status& status);
  void disown(const Status& status);

  // Each is journaled as a refusal at the end of the run, unless the file is handed in properly by then.
  void note_draft(const std::string& path, const Denial& denial);
  void forget_draft(const std::string& path);
  [[nodiscard]] std::map<std::string, Denial> take_unwritten_drafts();

 private:
  std::mutex mutex_;  // For all below.
  std::set<Inode> own_;
  std::map<std::string, Denial> unwritten_drafts_;
};

// Made for each call. Each method refuses with an errno, or calls `act` and returns its result.
class WriteCheck {
 public:
  using Act = sandbox::Act;
  using Entry = sandbox::Entry;
  using Report = std::function<void(journal::Decision refusal)>;

  WriteCheck(FileRules& rules, WriteHistory& history, const sandbox::JailRoot& root, undo::Recorder& recorder,
             Report report)
      : rules_(rules), history_(history), root_(root), recorder_(recorder), report_(std::move(report)) {}

  Result<> create(const Entry& entry, mode_t type, const Act& act);
  Result<> change(const Entry& entry, sandbox::Aspect aspect, mode_t mode, const Act& act);
  Result<> remove(const Entry& entry, const Act& act);
  Result<> link(const Entry& from, const Entry& to, const Act& act);
  Result<> rename(const Entry& from, const Entry& to, bool exchange, const Act& act);
  Result<> install(const Entry& entry, const std::string& text, mode_t mode);

 private:
  // One name that a rename changes.
  struct Move {
    Entry from;
    std::string to;
    bool is_exempt = false;  // It goes along with its folder, and git tracks it.
  };

  // write_check.cpp
  [[nodiscard]] tl::unexpected<Error> refuse(const std::string& path, const Denial& denial,
                                             const std::string& why = {});
  [[nodiscard]] std::optional<Denial> decide_change(const std::string& path, const Status& status) const {
    return rules_.decide({FileOperation::change, path, status});
  }
  Result<> check_may_go(const Entry& entry);
  void adopt(const std::string& path) { history_.adopt(root_.examine(path).value_or(Status{})); }
  Result<> replace(const Entry& entry, const Act& act);

  // write_check_rename.cpp
  Result<> add_moves(const Entry& from, const std::string& to, std::vector<Move>& moves) const;
  Result<> check_move(const Move& move, bool is_top);
  Result<> move_all(std::vector<Move> moves, const Entry& from, const Entry& to, bool exchange,
                    const Act& act);

  // write_check_git.cpp
  Result<std::string> read_small(const Entry& entry) const;
  Result<> put_in_place(const Entry& entry, const Denial& denial, const std::string& before,
                        const std::string& text, mode_t mode);
  Result<> write_beneath_stand_in(const std::string& path, const Denial& denial, const std::string& before,
                                  const std::string& text);
  Result<> check_index(const Entry& next, const Entry& index);
  Result<> install_from(const Entry& from, const Entry& to, const Denial& denial);
  Result<> vet_completed_git_folder(const std::string& new_path);
  Result<> vet_hooks(const std::string& folder, const std::string& new_path);

  FileRules& rules_;
  WriteHistory& history_;
  const sandbox::JailRoot& root_;
  undo::Recorder& recorder_;
  Report report_;
};

}  // namespace licol::enforce
