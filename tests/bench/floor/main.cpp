// What one kernel mechanism costs a command when licol does no work behind it. It guards nothing.
//
// floor landlock COMMAND...     a Landlock domain that allows reading alone, as in a jail's workspace
// floor round-trips COMMAND...  a jail's seccomp filter, whose every question is at once answered "go on"
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <future>

#include "sandbox/kernel/landlock.h"
#include "sandbox/os/files.h"
#include "sandbox/os/process.h"
#include "sandbox/seccomp/filter.h"

namespace licol::sandbox {
namespace {

Result<> enter_landlock() {
  const Landlock landlock = TRY(Landlock::create());
  for (const char* path : {"/", "/usr", "."}) {
    const Fd folder = TRY(open_at(AT_FDCWD, path, O_PATH));
    TRY(landlock.allow(folder.get(), Rights::read));
  }
  return landlock.enforce();
}

void wave_through(const Fd& listener) {
  wake_on_same_cpu(listener);
  while (true) {
    seccomp_notif call{};
    if (ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) continue;
    seccomp_notif_resp answer{.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
}

// The filter binds only this thread and its children.
Result<> enter_round_trips() {
  std::promise<Fd> promised;
  std::thread([listener = promised.get_future()]() mutable { wave_through(listener.get()); }).detach();
  Fd listener = TRY(load_seccomp_filter(Watch::execs, false));
  promised.set_value(std::move(listener));
  return {};
}

Result<int> run_behind(std::string_view mechanism, char** command) {
  TRY(sys(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "forbid new privileges"));
  TRY(mechanism == "landlock" ? enter_landlock() : enter_round_trips());
  return spawn(0, *command, [&] { execv(*command, command); }).and_then(wait_for);
}

}  // namespace
}  // namespace licol::sandbox

int main(int argc, char** argv) {
  _exit(argc > 2 ? licol::sandbox::run_behind(argv[1], argv + 2).value_or(1) : 1);
}
