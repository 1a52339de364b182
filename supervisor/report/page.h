#pragma once

#include "supervisor/journal/history/history.h"

namespace licol::report {

// One HTML page that needs nothing else and has no script. The journal must have a record.
[[nodiscard]] std::string page_for(const journal::History& history, const Account& account);

}  // namespace licol::report
