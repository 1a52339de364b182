// The jailed process on whose behalf a write is judged.
#pragma once

#include <functional>

#include "supervisor/host/process_info.h"
#include "supervisor/journal/log/decision_log.h"

namespace licol::enforce {

struct Writer {
  pid_t thread = 0;  // 0 for a change that was held back, whose process may be gone.
  bool was_git = false;
  journal::DecisionLog& decisions;
  std::function<journal::Actor()> actor;
  std::function<void(const journal::Decision& refusal)> explain;

  // Any program can take that name, so nothing may rest on it that the user's history does not bound.
  [[nodiscard]] bool is_git() const {
    return thread == 0 ? was_git : describe_jailed(thread).value_or(JailedProcess{}).name == "git";
  }
  void report(journal::Decision refusal) const {
    refusal.actor = actor();
    decisions.refused(refusal);
    explain(refusal);
  }
};

}  // namespace licol::enforce
