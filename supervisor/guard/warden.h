// The broker's warden: holds each change against the name rules, and has what undo needs saved first.
#pragma once

#include <mutex>
#include <set>

#include "sandbox/broker/warden.h"
#include "supervisor/guard/open_judge.h"
#include "supervisor/journal/ration.h"
#include "supervisor/journal/record.h"

namespace licol::guard {

class Warden final : public sandbox::Warden {
 public:
  using Act = sandbox::Act;
  using Entry = sandbox::Entry;

  // `judge` is null without the open guard.
  Warden(Trees trees, const OpenJudge* judge, const sandbox::JailRoot& root, journal::Record& record)
      : policy_(trees.policy),
        root_(root),
        record_(record),
        names_(trees.names),
        secret_files_(trees.secret_files),
        substitutes_(trees.substitutes),
        gate_(trees.gate),
        judge_(judge) {}
  ~Warden() override;

  Result<> create(const Entry& entry, mode_t type, const Act& act) override;
  Result<> change(const Entry& entry, sandbox::Aspect aspect, mode_t mode, const Act& act) override;
  Result<> remove(const Entry& entry, const Act& act) override;
  Result<> link(const Entry& from, const Entry& to, const Act& act) override;
  Result<> rename(const Entry& from, const Entry& to, bool exchange, const Act& act) override;
  [[nodiscard]] bool is_delicate(std::string_view name) const override;
  bool takes_draft(const Entry& entry) override;
  Result<> install(const Entry& entry, const std::string& text, mode_t mode) override;
  Result<> await_rules() override;
  bool hides(const Entry& entry) override {
    return judge_ != nullptr && judge_->hides(entry.path, entry.status);
  }
  void missed(const std::string& path) override;

 private:
  // One name that a rename changes.
  struct Move {
    Entry from;
    std::string to;
    bool is_spared = false;  // It goes along with its folder, and git tracks it.
  };

  // warden.cpp
  [[nodiscard]] tl::unexpected<Error> refuse(const std::string& path, const Ruling& ruling,
                                             const std::string& why = {});
  void report(journal::Decision refusal);
  // Journals a refusal at the end of the run, unless the file was handed in properly by then.
  void refuse_unless_installed(const std::string& path, const Ruling& ruling);
  [[nodiscard]] Result<> check_may_go(const Entry& entry);
  [[nodiscard]] bool is_own(const Status& status);
  void adopt(const std::string& path);
  void disown(const Status& status);
  [[nodiscard]] Result<> replace(const Entry& entry, const Act& act);

  // moves.cpp
  [[nodiscard]] Result<> add_moves(const Entry& from, const std::string& to, std::vector<Move>& moves) const;
  [[nodiscard]] Result<> check_move(const Move& move, bool is_top);
  [[nodiscard]] Result<> move_all(std::vector<Move> moves, const Entry& from, const Entry& to, bool exchange,
                                  const Act& act);

  // supervision.cpp
  [[nodiscard]] Result<std::string> read_small(const Entry& entry) const;
  [[nodiscard]] Result<> put_in_place(const Entry& entry, const Ruling& ruling, const std::string& before,
                                      const std::string& text, mode_t mode);
  [[nodiscard]] Result<> write_beneath_stand_in(const std::string& path, const Ruling& ruling,
                                                const std::string& before, const std::string& text);
  [[nodiscard]] Result<> check_index(const Entry& next, const Entry& index);
  [[nodiscard]] Result<> install_from(const Entry& from, const Entry& to, const Ruling& ruling);
  [[nodiscard]] Result<> vet_completed_git_folder(const std::string& new_path);
  [[nodiscard]] Result<> vet_hooks(const std::string& folder, const std::string& new_path);

  const policy::Policy& policy_;
  const sandbox::JailRoot& root_;
  journal::Record& record_;
  Names& names_;
  SecretFiles& secret_files_;
  Substitutes& substitutes_;
  Gate& gate_;
  const OpenJudge* judge_;
  journal::Ration explanations_;

  std::mutex mutex_;     // For the two below.
  std::set<Inode> own_;  // What this run made under a guarded name.
  std::map<std::string, Ruling> unwritten_drafts_;
};

}  // namespace licol::guard
