// licold: the one program of licol that keeps any capability.
//
// Usage: licold --serve [OPTIONS], as the system's service
//        licold USER_ID cgroups|no-cgroups, by licol, with its channel on
//        descriptor 3
#include <sys/prctl.h>

#include "sandbox/kernel/privileges.h"
#include "sandbox/launcher/launcher.h"
#include "sandbox/launcher/protocol.h"
#include "sandbox/licold/service.h"
#include "sandbox/os/files.h"
#include "sandbox/os/process.h"
#include "sandbox/os/text.h"

namespace licol::launcher {
namespace {

// To guard opens and make a user namespace where users may not, to make cgroups in root's, and to map user 0.
constexpr std::array<cap_value_t, 3> kKeptCapabilities{CAP_SYS_ADMIN, CAP_DAC_OVERRIDE, CAP_SETFCAP};

constexpr std::string_view kUsage = R"(Usage: licold --serve [OPTIONS]

Makes jails for the licol of every user, and passes their audit records on.

  --socket PATH      Listen here, unless systemd hands over a socket; by default /run/licold.sock
  --runs N           How many runs one user may have at once; by default 128
  --memory PERCENT   How much of the host's memory those may use together; by default 80
)";

Result<> serve_parent(const Channel& supervisor, uid_t user, bool wants_cgroups) {
  TRY(sys(fcntl(supervisor.fd(), F_SETFD, FD_CLOEXEC), "take licold's channel"));
  LauncherSetup setup{geteuid() == 0 ? Role::licold : Role::rootless, getppid()};
  setup.init_program = TRY(open_helper("licol-init"));
  // While still root, whom systemd gives a scope.
  std::optional<sandbox::CgroupHome> home;
  if (wants_cgroups) setup.cgroups = home.emplace(std::vector{getppid(), getpid()}).places();
  if (setup.role == Role::rootless) return serve_supervisor(supervisor, setup);
  // As the user, so that the jail's namespace is the user's and maps no one else.
  TRY(sandbox::become_user(user, kKeptCapabilities));
  TRY(sys(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "hide licold"));
  return serve_supervisor(supervisor, setup);
}

Result<service::Options> read_options(std::span<char*> words) {
  service::Options options;
  for (std::size_t index = 0; index < words.size(); index += 2) {
    const std::string_view name = words[index];
    const std::string_view value = index + 1 < words.size() ? words[index + 1] : "";
    const unsigned number = parse_number<unsigned>(value).value_or(0);
    if (name == "--socket" && !value.empty()) {
      options.socket = value;
    } else if (name == "--runs" && number > 0) {
      options.runs = number;
    } else if (name == "--memory" && number > 0 && number <= 100) {
      options.memory_percent = number;
    } else {
      return fail("cannot use `{} {}`; see `licold --help`", name, value);
    }
  }
  return options;
}

int run(std::span<char*> words) {
  if (const auto user = words.size() == 2 ? parse_number<uid_t>(words[0]) : std::nullopt) {
    const Channel supervisor{Fd(kChannelFd)};
    const auto served = serve_parent(supervisor, *user, std::string_view(words[1]) == "cgroups");
    if (!served) std::ignore = supervisor.send(Prepared{.failure = MessageText(served.error().message)});
    return served ? 0 : 125;
  }
  const bool wants_help = contains(words, std::string_view("--help"));
  if (wants_help || words.empty() || std::string_view(words[0]) != "--serve") {
    std::ignore = write_all(wants_help ? STDOUT_FILENO : STDERR_FILENO, kUsage);
    return wants_help ? 0 : 125;
  }
  const auto served = read_options(words.subspan(1)).and_then(service::serve);
  if (!served) std::ignore = write_all(STDERR_FILENO, fmt::format("licold: {}\n", served.error().message));
  return served ? 0 : 125;
}

}  // namespace
}  // namespace licol::launcher

int main(int argc, char** argv) {
  return licol::launcher::run(std::span(argv, static_cast<std::size_t>(argc)).subspan(argc > 0 ? 1 : 0));
}
