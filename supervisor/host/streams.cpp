#include "supervisor/host/streams.h"

#include <unistd.h>

#include <mutex>

#include "sandbox/os/files.h"
#include "sandbox/os/status.h"
#include "supervisor/host/runner_escape.h"

namespace licol {
namespace {

// Whoever reads it sees one text, so all who write to it share the place in the line.
struct RunnersLog {
  std::mutex mutex;
  RunnerEscape escape;
};

std::array<RunnersLog, 2> runners_logs;
std::array<RunnersLog*, 3> log_of_stream{};

}  // namespace

bool write_out(int stream, std::string_view bytes) {
  RunnersLog* log = log_of_stream.at(static_cast<std::size_t>(stream));
  if (log == nullptr) return write_fully(stream, bytes);
  const std::scoped_lock lock(log->mutex);
  return write_fully(stream, log->escape.pass(bytes));
}

void escape_runner_commands() {
  const Status output = examine(STDOUT_FILENO).value_or(Status{});
  const Status errors = examine(STDERR_FILENO).value_or(Status{});
  if (output.type() != S_IFREG) log_of_stream[STDOUT_FILENO] = &runners_logs.front();
  if (errors.type() != S_IFREG)
    log_of_stream[STDERR_FILENO] = &runners_logs.at(errors.inode == output.inode ? 0 : 1);
  log_of_stream[STDIN_FILENO] =
      &runners_logs.front();  // A terminal is written through it, if it is the only one.
}

}  // namespace licol
