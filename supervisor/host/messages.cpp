#include "supervisor/host/messages.h"

#include <unistd.h>

#include "supervisor/host/runner_escape.h"
#include "supervisor/host/streams.h"

namespace licol {

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void say_line(std::string_view line) {
  write_out(STDERR_FILENO, RunnerEscape().pass("licol: " + printable(line) + "\n"));
}

}  // namespace licol
