// `licol run`: one command, in the main jail.
#pragma once

#include "supervisor/run/run_mode.h"

namespace licol {

class CommandMode final : public RunMode {
 public:
  explicit CommandMode(std::vector<std::string> command) : command_(std::move(command)) {}

  Result<> add_jails(RunJails& jails, RunSpec& spec) override;
  Result<> configure(JailHandle& main, const JailBuilder& builder, JailConfig tools) override;
  void describe(journal::RunStart& opening) const override { opening.command = command_; }

 private:
  std::vector<std::string> command_;
  std::int64_t time_limit_ms_ = 0;
};

}  // namespace licol
