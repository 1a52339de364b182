// A run as its journal tells it.
#pragma once

#include <string>

#include <nlohmann/json.hpp>

#include "supervisor/journal/log/ending.h"
#include "supervisor/journal/log/hash_chain.h"
#include "supervisor/journal/log/runs.h"
#include "supervisor/journal/log/step.h"
#include "supervisor/undo/store/changes.h"

namespace licol::journal {

struct History {
  StoredRun run;
  std::string workspace;
  Contents contents;
  bool is_running = false;

  // Of the first record of that type, or null.
  [[nodiscard]] Json field(std::string_view type, const std::string& name) const;
  // That of its `end` record, or else "running" or "crashed".
  [[nodiscard]] std::string status() const;
  [[nodiscard]] std::string undoes() const;
  // Each is a stage's name, or empty.
  [[nodiscard]] std::string stage() const;
  [[nodiscard]] std::string applies() const;
  [[nodiscard]] undo::StepRange undone_steps() const;
  [[nodiscard]] bool is_killed_undo() const;
  [[nodiscard]] std::uint64_t steps() const;
  // For a run that is over.
  [[nodiscard]] undo::Source source() const;
  // The command, the agent's task, the harness, or what was undone.
  [[nodiscard]] std::string title() const;
};

// A run may list hundreds of thousands.
enum class Files : std::uint8_t { listed, counted };

Result<History> read_history(const StoredRun& run, Files files = Files::listed);
Result<> check_is_over(const History& history);

// A field as it reads: a string without quotes, and nothing for null.
[[nodiscard]] std::string text_of(const Json& value);
// What a `step` or `command` record ran, as it was typed.
[[nodiscard]] std::string describe_step(const Json& record);
[[nodiscard]] std::string as_typed(const Json& words);
// With "..." in place of the rest.
[[nodiscard]] std::string first_line_of(const std::string& text, std::size_t longest = 200);

}  // namespace licol::journal
