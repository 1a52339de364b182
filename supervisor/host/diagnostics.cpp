#include "supervisor/host/diagnostics.h"

#include <unistd.h>

#include <cstdlib>
#include <mutex>

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include "supervisor/encoding/printable.h"
#include "supervisor/host/runner_escape.h"
#include "supervisor/host/streams.h"

namespace licol {
namespace {

// What escapes a jail's output must know where each line of the stream ends.
class ErrorStreamSink : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    write_out(STDERR_FILENO, {line.data(), line.size()});
  }
  void flush_() override {}
};

}  // namespace

bool wants_diagnostics() {
  static const bool wanted = [] {
    const char* level = std::getenv("LICOL_LOG");
    return level != nullptr && spdlog::level::from_str(level) <= spdlog::level::debug;
  }();
  return wanted;
}

void write_diagnostic(const std::string& line) {
  static spdlog::logger logger = [] {
    spdlog::logger made("licol", std::make_shared<ErrorStreamSink>());
    made.set_level(spdlog::level::debug);
    return made;
  }();
  logger.log(spdlog::level::debug, spdlog::string_view_t(RunnerEscape().pass(printable(line))));
}

}  // namespace licol
