// `licol run`: one command, in the main jail.
#pragma once

#include "supervisor/run/mode.h"

namespace licol {

class CommandMode final : public RunMode {
 public:
  explicit CommandMode(std::vector<std::string> command) : command_(std::move(command)) {}

  [[nodiscard]] Result<> add_jails(Cells& cells, RunSpec& spec) override;
  [[nodiscard]] Result<> furnish(Cell& main, const Furnisher& furnisher, Furniture tools) override;
  void describe(journal::Opening& opening) const override { opening.command = command_; }

 private:
  std::vector<std::string> command_;
  std::int64_t time_limit_ms_ = 0;
};

}  // namespace licol
