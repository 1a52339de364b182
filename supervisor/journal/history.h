// A run as its journal tells it.
#pragma once

#include <string>

#include <nlohmann/json.hpp>

#include "supervisor/journal/journal.h"
#include "supervisor/journal/runs.h"
#include "supervisor/undo/changes.h"

namespace licol::journal {

struct History {
  Run run;
  std::string workspace;
  Contents contents;
  bool is_running = false;

  // Of the first record of that type, or null.
  [[nodiscard]] Json field(std::string_view type, const std::string& name) const;
  // That of its `end` record, or else "running" or "crashed".
  [[nodiscard]] std::string status() const;
  [[nodiscard]] std::string undoes() const;
  [[nodiscard]] undo::StepRange undone_steps() const;
  [[nodiscard]] std::uint64_t steps() const;
  // The command, the agent's task, the harness, or what was undone.
  [[nodiscard]] std::string title() const;
};

[[nodiscard]] Result<History> read_history(const Run& run);
[[nodiscard]] Result<> check_is_over(const History& history);

// For a killed run, and one with steps, the changed files come from its undo data.
[[nodiscard]] Result<Json> summarize(const History& history);

// A field as it reads: a string without quotes, and nothing for null.
[[nodiscard]] std::string text_of(const Json& value);
// What a `step` or `command` record ran, as it was typed.
[[nodiscard]] std::string describe_step(const Json& record);

// For people. Both are safe to print.
[[nodiscard]] std::string describe_record(const Json& record);
[[nodiscard]] std::string describe_summary(const Json& summary);

}  // namespace licol::journal
