#pragma once
#include "supervisor/journal/history/history.h"

namespace licol::journal {

// What `licol log` prints. It is safe to print. With `folds`, a folder of generated files is one line.
[[nodiscard]] std::string describe_records(const std::vector<Json>& records, bool folds);

}  // namespace licol::journal
