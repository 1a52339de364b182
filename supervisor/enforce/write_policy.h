// Answers the broker of one jail: files each write under its step, has it checked, and reports refusals.
#pragma once

#include "supervisor/enforce/open_policy.h"
#include "supervisor/enforce/write_check.h"
#include "supervisor/journal/record/run_record.h"

namespace licol::enforce {

// For many threads.
class WritePolicy final : public sandbox::WriteHandler {
 public:
  using Act = sandbox::Act;
  using Caller = sandbox::Caller;
  using Entry = sandbox::Entry;

  // What differs from jail to jail.
  struct Jail {
    bool is_main = false;
    std::function<void(pid_t thread)> before_network;
    std::function<Result<>()> before_execute;  // May be empty.
  };

  // `open_policy` is null without the open guard. `root` is that of the jail that lasts longest.
  WritePolicy(FileRules& rules, WriteHistory& history, const OpenPolicy* open_policy,
              const sandbox::JailRoot& root, journal::DecisionLog& decisions, journal::UndoSession& undo,
              journal::StepTracker& step_tracker, Jail jail)
      : rules_(rules),
        history_(history),
        open_policy_(open_policy),
        root_(root),
        decisions_(decisions),
        undo_(undo),
        step_tracker_(step_tracker),
        jail_(std::move(jail)) {}

  Result<> create(Caller& caller, const Entry& entry, mode_t type, const Act& act) override;
  Result<> change(Caller& caller, const Entry& entry, sandbox::Aspect aspect, mode_t mode,
                  const Act& act) override;
  Result<> remove(Caller& caller, const Entry& entry, const Act& act) override;
  Result<> link(Caller& caller, const Entry& from, const Entry& to, const Act& act) override;
  Result<> rename(Caller& caller, const Entry& from, const Entry& to, bool exchange, const Act& act) override;
  Result<> install(Caller& caller, const Entry& entry, const std::string& text, mode_t mode) override;
  void report_ungranted(Caller& caller, const std::string& path) override;

  bool takes_draft(const Entry& entry) override;
  bool has_older_names(Caller& caller, const Status& file) override;
  Result<> await_rules() override;
  [[nodiscard]] bool needs_exclusive_lock(std::string_view name) const override {
    return NameRules::may_complete_git_folder(name);
  }
  bool hides(const Entry& entry) override {
    return open_policy_ != nullptr && open_policy_->hides(entry.path, entry.status);
  }
  Result<> before_execute() override { return jail_.before_execute ? jail_.before_execute() : Result<>{}; }
  void before_network(Caller& caller) override { jail_.before_network(caller.thread()); }

 private:
  [[nodiscard]] std::uint64_t step_of(const Caller& caller);
  void report(Caller& caller, journal::Decision refusal);

  // `change` gets a WriteCheck, with the recorder of the caller's step.
  template <typename Change>
  Result<> within_step(Caller& caller, std::initializer_list<std::string_view> paths, const Change& change);

  FileRules& rules_;
  WriteHistory& history_;
  const OpenPolicy* open_policy_;
  const sandbox::JailRoot& root_;
  journal::DecisionLog& decisions_;
  journal::UndoSession& undo_;
  journal::StepTracker& step_tracker_;
  Jail jail_;
  journal::RateLimiter explanations_;
};

}  // namespace licol::enforce
