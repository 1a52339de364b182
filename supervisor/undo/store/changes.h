// Reads a run's changes.
#pragma once

#include "supervisor/undo/store/parts.h"

namespace licol::undo {

// What the journal says of a run's undo data, so that a missing piece is noticed.
struct Expected {
  std::optional<std::uint64_t> parts;
  std::map<StepNumber, std::uint64_t> listed_files;
};

struct Source {
  std::string workspace;
  std::string run_folder;
  // Set for a run that is over. Its parts are then checked, and sealed first if it was killed. Of a run that
  // goes on, which only its own supervisor may read, those that are still open are left out.
  std::optional<Expected> expected;
  bool is_locked = false;  // By the caller.
};

using PartVisitor = std::function<void(StepNumber step, PathChange change)>;

// Each change by itself, in their order. `end_part` follows each part.
Result<> visit_changes(const Source& source, StepRange steps, const PartVisitor& visit,
                       const std::function<void(StepNumber)>& end_part = {});

Result<Changes> load_changes(const Source& source, StepRange steps = {});

}  // namespace licol::undo
