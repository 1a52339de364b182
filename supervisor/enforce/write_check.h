// One write of a jail: holds it against the file rules, and has undo save what it needs first.
#pragma once

#include <mutex>
#include <set>

#include "sandbox/broker/write_handler.h"
#include "supervisor/enforce/drafts.h"
#include "supervisor/enforce/file_rules.h"
#include "supervisor/enforce/protected_files.h"
#include "supervisor/journal/log/journal.h"
#include "supervisor/undo/record/recorder.h"
#include "supervisor/view/stand_in_files.h"

namespace licol::enforce {

// Made for each call. Each method refuses with an errno, or calls `act` and returns its result.
class WriteCheck {
 public:
  using Act = sandbox::Act;
  using Entry = sandbox::Entry;

  WriteCheck(FileRules& rules, ProtectedFiles& protected_files, const sandbox::JailRoot& root,
             undo::Recorder& recorder, const Writer& writer)
      : rules_(rules), protected_files_(protected_files), root_(root), recorder_(recorder), writer_(writer) {}

  Result<> create(const Entry& entry, mode_t type, const Act& act);
  Result<> change(const Entry& entry, sandbox::Aspect aspect, mode_t mode, const Act& act);
  Result<> remove(const Entry& entry, const Act& act);
  Result<> link(const Entry& from, const Entry& to, const Act& act);
  Result<> rename(const Entry& from, const Entry& to, bool exchange, const Act& act);
  Result<> finish(const Draft& draft);
  // `earlier` holds if no rule applies any more.
  Result<> write_version(const std::string& path, git::Version version,
                         const std::optional<Denial>& earlier = {});

 private:
  // One name that a rename changes.
  struct Move {
    Entry from;
    std::string to;
    bool is_exempt = false;  // It goes along with its folder, and git tracks it.
    bool is_own_secret = false;
  };

  // write_check.cpp
  [[nodiscard]] tl::unexpected<Error> refuse(const std::string& path, const Denial& denial,
                                             const std::string& why = {});
  [[nodiscard]] std::optional<Denial> decide_change(const std::string& path, const Status& status) const {
    const bool is_own = rules_.own_secrets.has(path);
    return rules_.decide({FileOperation::change, path, is_own ? Status{S_IFREG} : status, true, is_own});
  }
  [[nodiscard]] view::MadeFiles& made() const { return *rules_.plan.made; }
  Result<> check_may_go(const Entry& entry);
  void adopt(const std::string& path) const { made().add(view::status_on_host(path)); }
  Result<> replace(const Entry& entry, const Act& act);

  // write_check_contents.cpp
  Result<> admit(const std::string& path, const Denial& denial, const git::Version& version);
  Result<> remove_on_host(const std::string& path);
  Result<> move_by_copy(const Entry& from, const Entry& to);
  Result<> change_protected(const Entry& entry, const Denial& denial, sandbox::Aspect aspect, mode_t mode);

  // write_check_rename.cpp
  Result<> add_moves(const Entry& from, const std::string& to, std::vector<Move>& moves) const;
  Result<> check_move(const Move& move, bool is_top);
  Result<> move_all(std::vector<Move> moves, const Entry& from, const Entry& to, bool exchange,
                    const Act& act);

  // write_check_git.cpp
  Result<> install(const std::string& path, const std::string& text, mode_t mode);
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
  ProtectedFiles& protected_files_;
  const sandbox::JailRoot& root_;
  undo::Recorder& recorder_;
  const Writer& writer_;
};

}  // namespace licol::enforce
