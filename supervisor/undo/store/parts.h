// A run keeps its changes in parts, each in a file. Two parts that have a path in common changed it in their
// order.
#pragma once

#include <chrono>
#include <limits>
#include <optional>
#include <string>

#include "supervisor/undo/store/store.h"

namespace licol::undo {

// How often a run touches its open logs. If it is killed, their time tells its changes from the user's later
// ones.
constexpr std::chrono::milliseconds kHeartbeat{50};

using StepNumber = std::uint64_t;

struct Part {
  std::optional<StepNumber> step;  // Absent in version 1 for a run without steps.
  std::uint64_t order = 0;         // 0 until it is sealed.
};

struct StepRange {
  StepNumber first = 0;
  StepNumber last = std::numeric_limits<StepNumber>::max();

  bool operator==(const StepRange&) const = default;
  [[nodiscard]] bool has(StepNumber step) const { return first <= step && step <= last; }
};

// One segment of a path. A part may have several for one path, in their order.
struct PathChange {
  std::string path;
  Snapshot before;
  Snapshot after;
};

[[nodiscard]] std::string name_of_log(const Part& part);

// Gives an open part its place. `folder` is the data folder, here and below.
Result<> set_order(const std::string& folder, Part& part, std::uint64_t order);
// Takes the place of the part's log.
Result<> write_part(const std::string& folder, const Part& part, const std::vector<PathChange>& changes);

// Held by whoever works on a run's undo data. Waits for it.
Result<Fd> lock_run(const std::string& run_folder);
// Fails if it would have to wait.
Result<Fd> try_lock_run(const std::string& run_folder);

struct StoredPart {
  Part part;
  bool is_sealed = false;
};

// In their order. Those that are still open come last.
Result<std::vector<StoredPart>> list_parts(const std::string& folder);
[[nodiscard]] bool has_parts(const std::string& run_folder);

// Fails unless it is whole. It may have visited some by then.
Result<> read_part(const std::string& folder, const Part& part, const std::function<void(PathChange)>& visit);

// What a killed run had logged of a part, with the workspace as it is now for what it had not.
Result<std::vector<PathChange>> read_log(const std::string& folder, const Part& part, HostTree& tree);

// Frees the room that a run's undo data takes.
void discard(const std::string& run_folder);

}  // namespace licol::undo
