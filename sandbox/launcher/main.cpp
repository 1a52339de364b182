// licold: the one process of a privileged start that keeps any capability.
//
// Usage, by licol alone: licold USER_ID cgroups|no-cgroups, with its channel on descriptor 3.
#include <sys/prctl.h>

#include "sandbox/kernel/privileges.h"
#include "sandbox/launcher/launcher.h"
#include "sandbox/launcher/protocol.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol::launcher {
namespace {

// To guard opens and make a user namespace where users may not, to make cgroups in root's, and to map user 0.
constexpr std::array<cap_value_t, 3> kKeptCapabilities{CAP_SYS_ADMIN, CAP_DAC_OVERRIDE, CAP_SETFCAP};

Result<> serve(const Channel& supervisor, std::span<char*> arguments) {
  const auto user = arguments.size() == 3 ? parse_number<uid_t>(arguments[1]) : std::nullopt;
  if (!user) return fail("licold is started by licol");
  TRY(sys(fcntl(supervisor.fd(), F_SETFD, FD_CLOEXEC), "take licold's channel"));
  const std::string self = TRY(read_link(AT_FDCWD, "/proc/self/exe"));
  const Fd init_program = TRY(open_at(AT_FDCWD, join(parent_of(self), "licol-init"), O_PATH));
  // While still root, whom systemd gives a scope.
  std::optional<sandbox::CgroupHome> cgroups;
  if (std::string_view(arguments[2]) == "cgroups") cgroups.emplace(std::vector{getppid(), getpid()});
  // As the user, so that the jail's namespace is the user's and maps no one else.
  TRY(sandbox::become_user(*user, kKeptCapabilities));
  TRY(sys(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "hide licold"));
  return serve_supervisor(supervisor, init_program, cgroups, Role::licold);
}

}  // namespace
}  // namespace licol::launcher

int main(int argc, char** argv) {
  const licol::Channel supervisor{licol::Fd(licol::kChannelFd)};
  const auto served = licol::launcher::serve(supervisor, {argv, static_cast<std::size_t>(argc)});
  if (served) return 0;
  std::ignore =
      supervisor.send(licol::launcher::Prepared{.failure = licol::MessageText(served.error().message)});
  return 125;
}
