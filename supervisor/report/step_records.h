// A journal's records, gathered by the step that they belong to.
#pragma once

#include "supervisor/journal/history/history.h"

namespace licol::report {

using journal::Json;

// It points into its history.
struct StepRecords {
  std::uint64_t step = 0;         // 0 for the run's own command, and for a message.
  const Json* opening = nullptr;  // A `command`, `step`, `prompt`, `reply` or `plan` record, or else `start`.
  const Json* ending = nullptr;   // Null for edits, a message, and a step that never ended.
  const Json* usage = nullptr;    // The tokens of the reply that asked for it, with the first of its calls.
  std::vector<const Json*> events;  // Decisions, answers and warnings.
  std::vector<const Json*> files;

  [[nodiscard]] std::string kind() const;
  [[nodiscard]] std::string title() const;
  [[nodiscard]] bool is_message() const;
};

// In the order of their starts. The first is the run itself, with all that belongs to no step.
[[nodiscard]] std::vector<StepRecords> group_by_step(const journal::History& history);

}  // namespace licol::report
