// A run's outcome in one object. docs/formats.md has its fields.
#pragma once

#include "supervisor/journal/history/history.h"

namespace licol::journal {

// For a killed run, and one with steps, the changed files come from its undo data, or from `changes` if the
// caller has read that already.
Result<Json> summarize(const History& history, const undo::Changes* changes = nullptr);

// It fits a screen, and is safe to print.
[[nodiscard]] std::string describe_summary(const Json& summary);

}  // namespace licol::journal
