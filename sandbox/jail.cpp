#include "sandbox/jail.h"

#include <sys/mman.h>

#include <tuple>

#include "sandbox/os/files.h"

namespace licol::sandbox {

Result<> Jail::launch(const JailSpec& spec, const TerminalSpec& terminal,
                      std::span<const Fd> cgroup_doors) const {
  // A spec with many masks outgrows any socket buffer.
  const Fd encoded = TRY(Fd::adopt(memfd_create("licol-spec", MFD_CLOEXEC), "make room for the jail's spec"));
  TRY(write_all(encoded.get(), encode(spec)));
  TRY(sys(lseek(encoded.get(), 0, SEEK_SET), "rewind the jail's spec"));
  std::vector<int> fds{encoded.get(), STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
  for (const Fd& door : cgroup_doors) fds.push_back(door.get());
  auto sent = to_init_.send(Launch{terminal}, fds);
  // An init that has failed already left a report that says why.
  if (failed_with(sent, EPIPE) || failed_with(sent, ECONNRESET)) return {};
  return sent;
}

// An order fails only if init is gone, which the next report shows.
void Jail::signal_command(int signal) const {
  std::ignore = to_init_.send(Order{Order::Kind::signal, signal});
}

void Jail::give_terminal() const {
  std::ignore = to_init_.send(Order{Order::Kind::foreground});
}

}  // namespace licol::sandbox
