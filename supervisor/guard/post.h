// One jail's way to the warden that all jails of a run share. It also files each change under its step.
#pragma once

#include "supervisor/guard/covers.h"
#include "supervisor/guard/warden.h"

namespace licol::guard {

class Post final : public sandbox::Warden {
 public:
  using Act = sandbox::Act;
  using Entry = sandbox::Entry;

  // `step_of` gets the thread that makes a change. It is empty in a run without steps.
  Post(guard::Warden& warden, journal::Record& record, std::function<std::uint64_t(pid_t)> step_of,
       std::function<void()> open_network, Covers* covers_of_shells)
      : warden_(warden),
        record_(record),
        step_of_(std::move(step_of)),
        open_network_(std::move(open_network)),
        covers_of_shells_(covers_of_shells) {}

  Result<> create(const Entry& entry, mode_t type, const Act& act) override;
  Result<> change(const Entry& entry, sandbox::Aspect aspect, mode_t mode, const Act& act) override;
  Result<> remove(const Entry& entry, const Act& act) override;
  Result<> link(const Entry& from, const Entry& to, const Act& act) override;
  Result<> rename(const Entry& from, const Entry& to, bool exchange, const Act& act) override;
  Result<> install(const Entry& entry, const std::string& text, mode_t mode) override;
  bool has_older_names(const Status& file) override;

  [[nodiscard]] bool is_delicate(std::string_view name) const override { return warden_.is_delicate(name); }
  bool takes_draft(const Entry& entry) override { return warden_.takes_draft(entry); }
  Result<> await_rules() override { return warden_.await_rules(); }
  bool hides(const Entry& entry) override { return warden_.hides(entry); }
  Result<> before_execute() override {
    return covers_of_shells_ != nullptr ? covers_of_shells_->restore_shells() : Result<>{};
  }
  void before_network() override { open_network_(); }
  void missed(const std::string& path) override { warden_.missed(path); }

 private:
  template <typename Change>
  [[nodiscard]] Result<> within_step(std::initializer_list<std::string_view> paths, const Change& change);

  guard::Warden& warden_;
  journal::Record& record_;
  std::function<std::uint64_t(pid_t)> step_of_;
  std::function<void()> open_network_;
  Covers* covers_of_shells_;  // For a harness's jail.
};

}  // namespace licol::guard
