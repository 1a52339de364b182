#include "supervisor/host/messages.h"

#include <unistd.h>

#include <tuple>

#include "sandbox/os/files.h"

namespace licol {
std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void say_line(std::string_view line) {
  std::ignore = write_all(STDERR_FILENO, "licol: " + printable(line) + "\n");
}

}  // namespace licol
