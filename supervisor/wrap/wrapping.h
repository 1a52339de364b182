// `licol wrap`: a harness in the main jail, and the commands that it starts in a second one.
#pragma once

#include "supervisor/run/furnish.h"
#include "supervisor/wrap/logins.h"
#include "supervisor/wrap/setup.h"
#include "supervisor/wrap/shell_door.h"
#include "supervisor/wrap/shells.h"

namespace licol::wrap {

class Wrapping final : public RunMode {
 public:
  // `name` is the harness's profile, and `arguments` are the user's for it.
  Wrapping(std::string name, std::vector<std::string> arguments)
      : name_(std::move(name)), arguments_(std::move(arguments)) {}

  [[nodiscard]] Result<> add_jails(Cells& cells, RunSpec& spec) override;
  [[nodiscard]] Result<> prepare(RunSpec& spec, Variables& variables, const Notify& notify) override;
  [[nodiscard]] network::Keys keys() const override { return keys_; }
  [[nodiscard]] Result<> furnish(Cell& main, const Furnisher& furnisher, Furniture tools) override;
  void describe(journal::Opening& opening) const override;
  [[nodiscard]] Result<> before_start(Run& run) override;
  [[nodiscard]] Result<> start(Run& run) override;
  void finish(Run& run, Attended& outcome) override;
  [[nodiscard]] std::vector<std::string> close() override { return logins_.finish(only_logs_in_); }

 private:
  [[nodiscard]] policy::Harness harness() const { return policy::Harness(policy_->harness); }
  [[nodiscard]] std::string filled_in(std::string text) const;
  [[nodiscard]] Variables harness_variables(const Furniture& tools) const;
  // Returns where the host keeps it.
  [[nodiscard]] Result<std::string> fill_home(const view::Plan& plan, Furniture& tools);
  [[nodiscard]] std::vector<std::string> command(const std::string& program) const;

  std::string name_;
  std::vector<std::string> arguments_;
  const RunSpec* spec_ = nullptr;
  const policy::Policy* policy_ = nullptr;
  Notify notify_;
  Cell* tools_ = nullptr;
  std::unique_ptr<Setup> setup_;
  network::Keys keys_;
  Logins logins_;
  bool is_trusted_ = false;
  bool only_logs_in_ = false;
  Shells shells_;
  std::unique_ptr<ShellDoor> door_;
};

}  // namespace licol::wrap
