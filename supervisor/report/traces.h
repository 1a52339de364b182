#pragma once

#include "supervisor/journal/history/history.h"

namespace licol::report {

// One line of OTLP JSON: a trace with a span for the run and one for each step. Other records are events.
[[nodiscard]] std::string traces_of(const journal::History& history);

}  // namespace licol::report
