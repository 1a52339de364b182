// `licol wrap`: a harness in the main jail, and the commands that it starts in a second one.
#pragma once

#include "supervisor/modes/wrap/logins.h"
#include "supervisor/modes/wrap/setup.h"
#include "supervisor/modes/wrap/shells.h"
#include "supervisor/modes/wrap/shim_server.h"
#include "supervisor/run/jail_builder.h"

namespace licol::wrap {

class WrapMode final : public RunMode {
 public:
  // `name` is the harness's profile, and `arguments` are the user's for it.
  WrapMode(std::string name, std::vector<std::string> arguments)
      : name_(std::move(name)), arguments_(std::move(arguments)) {}

  Result<> add_jails(RunJails& jails, RunSpec& spec) override;
  Result<> prepare(RunSpec& spec, Variables& variables, const Notify& notify) override;
  [[nodiscard]] network::Keys keys() const override { return keys_; }
  [[nodiscard]] std::vector<std::string> obeyed_paths() const override;
  Result<> configure(JailHandle& main, const JailBuilder& builder, JailConfig tools) override;
  void before_confinement() override;
  void describe(journal::RunStart& opening) const override;
  Result<> before_start(Run& run) override;
  Result<> start(Run& run) override;
  void finish(Run& run, CommandResult& outcome) override;
  [[nodiscard]] std::vector<std::string> close() override;

 private:
  [[nodiscard]] policy::Harness harness() const { return policy::Harness(policy_->harness); }
  [[nodiscard]] std::string filled_in(std::string text) const;
  [[nodiscard]] Variables harness_variables(const JailConfig& tools) const;
  // Returns where the host keeps it.
  Result<std::string> fill_home(const view::ViewPlan& plan, JailConfig& agent, JailConfig& tools);
  [[nodiscard]] std::vector<std::string> command(const std::string& program) const;

  std::string name_;
  std::vector<std::string> arguments_;
  const RunSpec* spec_ = nullptr;
  const policy::Policy* policy_ = nullptr;
  Notify notify_;
  JailHandle* tools_ = nullptr;
  std::unique_ptr<Setup> setup_;
  network::Keys keys_;
  Logins logins_;
  std::string home_;
  std::int64_t started_ = wall_clock_now();
  std::vector<std::string> trusted_settings_;
  bool is_trusted_ = false;
  bool only_logs_in_ = false;
  Shells shells_;
  HostJob<std::set<std::string>> keep_trust_;
  HostJob<Nothing, std::vector<std::string>> finish_logins_;
  std::unique_ptr<ShimServer> shim_server_;
};

}  // namespace licol::wrap
