#pragma once

#include "supervisor/undo/store.h"

namespace licol::undo {

// What some parts of a run changed together: each path as it was before the first and after the last.
[[nodiscard]] Changes compose(std::vector<Changes> parts, const Store& store);

}  // namespace licol::undo
