// A run's changes: each path that differs, as it was before and after.
#pragma once

#include <chrono>
#include <limits>
#include <optional>
#include <string>

#include "supervisor/undo/store.h"

namespace licol::undo {

constexpr std::chrono::milliseconds kHeartbeat{50};

using StepNumber = std::uint64_t;

// A run with steps keeps its changes in parts. Two parts that have a path in common changed it in this order.
struct Part {
  std::optional<StepNumber> step;  // Absent in a run without steps, which is one part.
  std::uint64_t order = 0;         // 0 until it is sealed.
};

struct StepRange {
  StepNumber first = 0;
  StepNumber last = std::numeric_limits<StepNumber>::max();

  bool operator==(const StepRange&) const = default;
};

[[nodiscard]] std::string name_of_log(const Part& part);

// Gives an open part its place.
[[nodiscard]] Result<> set_order(const std::string& run_folder, Part& part, std::uint64_t order);

// Held by whoever works on a run's undo data. Waits for it.
[[nodiscard]] Result<Fd> lock_run(const std::string& run_folder);

// Compares the images with the workspace, and stores the result in place of the log. For a killed run,
// `ended` is the latest time at which it can have changed something.
[[nodiscard]] Result<Changes> seal(const std::string& workspace, const std::string& run_folder,
                                   const Part& part, const Images& before, Store& store,
                                   std::optional<std::int64_t> ended);

// Of a run that is over. Seals it first if it was killed.
[[nodiscard]] Result<Changes> load_changes(const std::string& workspace, const std::string& run_folder,
                                           StepRange steps = {});
// The same, but each part by itself, in their order.
[[nodiscard]] Result<std::vector<Changes>> load_parts(const std::string& workspace,
                                                      const std::string& run_folder, StepRange steps = {});

// For the supervisor of a run that goes on.
[[nodiscard]] Result<std::vector<Changes>> load_sealed_parts(const std::string& run_folder, StepRange steps);

// Frees the room that a run's undo data takes.
void discard(const std::string& run_folder);

// "created", "modified" or "deleted". Empty for a folder that stayed one, came or went.
[[nodiscard]] std::string_view kind_of(const Change& change);

}  // namespace licol::undo
