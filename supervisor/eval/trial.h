// One task under one configuration, once: an ordinary run of licol, in a folder of its own.
#pragma once

#include "sandbox/os/process.h"
#include "supervisor/eval/options.h"
#include "supervisor/eval/results.h"
#include "supervisor/eval/suite.h"
#include "supervisor/host/account.h"

namespace licol::eval {

// What all trials have in common.
struct TrialContext {
  const Options& options;
  const Suite& suite;
  const Account& account;
};

struct Trial {
  const Configuration* configuration;
  const Task* task;
  TrialResult result;
  std::string folder;  // Once it has started.

  [[nodiscard]] bool wraps() const { return !configuration->harness.empty(); }
  [[nodiscard]] std::string workspace() const { return folder + "/workspace"; }
  [[nodiscard]] std::string state_home() const { return folder + "/state"; }
  [[nodiscard]] std::string errors_file() const { return folder + "/stderr"; }
  [[nodiscard]] std::string recording_name() const { return result.name() + ".jsonl"; }
};

// Makes its folder, fills that and starts licol.
Result<Child> start_trial(const TrialContext& shared, const Trial& trial);

}  // namespace licol::eval
