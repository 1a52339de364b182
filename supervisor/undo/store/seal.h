#pragma once

#include "supervisor/undo/store/parts.h"

namespace licol::undo {

// Works out where each file's earlier contents are, drops what is no change, and stores the rest as a part.
// Nothing may change those paths meanwhile.
Result<std::vector<PathChange>> seal(std::vector<PathChange> changes, const std::string& folder,
                                     const Part& part, HostTree& tree, Store& store);

}  // namespace licol::undo
