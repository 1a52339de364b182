#include "supervisor/cli_common/messages.h"

#include <termios.h>
#include <unistd.h>

#include <array>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/host/runner_escape.h"
#include "supervisor/host/streams.h"

namespace licol {

Result<bool> user_agrees(std::string_view question) {
  tcflush(STDIN_FILENO, TCIFLUSH);  // Keys typed earlier are no answer.
  TRY(write_all(STDERR_FILENO, fmt::format("{} [y/N] ", question)));
  std::string answer;
  for (char key = 0; read(STDIN_FILENO, &key, 1) == 1 && key != '\n';) answer += key;
  return contains(std::array{"y", "Y", "yes", "Yes"}, trim(answer));
}

void say_line(std::string_view line) {
  write_out(STDERR_FILENO, RunnerEscape().pass("licol: " + printable(line) + "\n"));
}

}  // namespace licol
