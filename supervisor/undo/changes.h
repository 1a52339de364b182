// A run's changes: each path that differs, as it was before and after.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "supervisor/undo/store.h"

namespace licol::undo {

constexpr std::string_view kTouchedFile = "touched";
constexpr std::chrono::milliseconds kHeartbeat{50};

// Held by whoever works on a run's undo data. Waits for it.
[[nodiscard]] Result<Fd> lock_run(const std::string& run_folder);

// Compares the images with the workspace, and stores the result in place of the log. For a killed run,
// `ended` is the latest time at which it can have changed something.
[[nodiscard]] Result<Changes> seal(const std::string& workspace, const std::string& run_folder,
                                   const Images& before, Store& store, std::optional<std::int64_t> ended);

// Of a run that is over. Seals it first if it was killed.
[[nodiscard]] Result<Changes> load_changes(const std::string& workspace, const std::string& run_folder);

// Frees the room that a run's undo data takes.
void discard(const std::string& run_folder);

// "created", "modified" or "deleted". Empty for a folder that stayed one, came or went.
[[nodiscard]] std::string_view kind_of(const Change& change);

}  // namespace licol::undo
