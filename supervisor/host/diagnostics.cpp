#include "supervisor/host/diagnostics.h"

#include <cstdlib>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "supervisor/host/messages.h"
#include "supervisor/host/runner_escape.h"

namespace licol {

bool wants_diagnostics() {
  static const bool wanted = [] {
    const char* level = std::getenv("LICOL_LOG");
    return level != nullptr && spdlog::level::from_str(level) <= spdlog::level::debug;
  }();
  return wanted;
}

void write_diagnostic(const std::string& line) {
  static spdlog::logger logger = [] {
    spdlog::logger made("licol", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_level(spdlog::level::debug);
    return made;
  }();
  logger.log(spdlog::level::debug, spdlog::string_view_t(RunnerEscape().pass(printable(line))));
}

}  // namespace licol
