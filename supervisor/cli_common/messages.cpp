#include "supervisor/cli_common/messages.h"

#include <unistd.h>

#include "supervisor/host/runner_escape.h"
#include "supervisor/host/streams.h"

namespace licol {

void say_line(std::string_view line) {
  write_out(STDERR_FILENO, RunnerEscape().pass("licol: " + printable(line) + "\n"));
}

}  // namespace licol
