// licol-audit: sends the users' records to where the administrator has said. The service starts it, and
// passes it connections on descriptor 3. It becomes a user of its own, and confines itself, before it takes
// one.
#include <curl/curl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>

#include <csignal>

#include "sandbox/kernel/landlock.h"
#include "sandbox/kernel/privileges.h"
#include "sandbox/launcher/refusal.h"
#include "sandbox/os/files.h"
#include "sandbox/os/process.h"
#include "sandbox/os/text.h"
#include "sandbox/seccomp/filter.h"
#include "supervisor/audit/sender/sender.h"

namespace licol::audit {
namespace {

constexpr const char* kOwnUser = "licol-audit";

std::string spool_path() {
  const char* of_systemd = std::getenv("STATE_DIRECTORY");
  return join(of_systemd != nullptr ? of_systemd : "/var/lib/licol", "audit");
}

// Returns the spools' folder.
Result<Fd> become_own_user() {
  const passwd* entry = getpwnam(kOwnUser);
  if (entry == nullptr || entry->pw_uid == 0)
    return fail("the host has no user {0}; root adds it with `useradd --system {0}`", kOwnUser);
  const std::string path = spool_path();
  mkdir(parent_of(path).c_str(), 0755);
  mkdir(path.c_str(), 0700);
  Fd folder = TRY(open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
  TRY(sys(fchown(folder.get(), entry->pw_uid, entry->pw_gid), "give {} to {}", path, kOwnUser));
  TRY(sys(setgroups(0, nullptr), "drop root's groups"));
  TRY(sys(setresgid(entry->pw_gid, entry->pw_gid, entry->pw_gid), "take the group of {}", kOwnUser));
  const pid_t service = getppid();
  TRY(sandbox::become_user(entry->pw_uid, std::array{CAP_SETPCAP}));
  TRY(sandbox::drop_privileges());
  TRY(sys(prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0), "die with the service"));
  if (getppid() != service) return fail("the service has ended");
  return folder;
}

Result<> confine(const Fd& spools) {
  const sandbox::Landlock landlock = TRY(sandbox::Landlock::create());
  TRY(landlock.allow(spools.get(), sandbox::Rights::write));
  // The settings, the roots of trust, and the name services with their modules. resolv.conf may be a link.
  const char* roots = std::getenv("OTEL_EXPORTER_OTLP_CERTIFICATE");
  for (const char* path :
       {"/etc", "/usr", "/lib", "/lib64", "/run/systemd/resolve", "/run/NetworkManager", "/run/resolvconf",
        "/etc/resolv.conf", "/etc/licol", roots != nullptr ? roots : "/etc"}) {
    if (const auto file = open_at(AT_FDCWD, path, O_PATH))
      TRY(landlock.allow(file->get(), sandbox::Rights::read));
  }
  for (const char* path : {"/run/systemd/journal", "/run/systemd/resolve", "/run/systemd/userdb", "/run/nscd",
                           "/var/lib/sss/pipes"}) {
    if (const auto file = open_at(AT_FDCWD, path, O_PATH))
      TRY(landlock.allow(file->get(), sandbox::Rights::connect));
  }
  TRY(landlock.enforce());
  return sandbox::load_own_filter(sandbox::audit_program());
}

Result<> serve(const Channel& service) {
  std::signal(SIGPIPE, SIG_IGN);
  raise_descriptor_limit();
  Fd spools = TRY(become_own_user());
  if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) return fail("libcurl does not start");
  TRY(confine(spools));
  Sender sender(std::move(spools));
  std::ignore = sender.follow_settings();  // The next caller hears of a fault.
  while (auto passed = service.receive<int>()) {
    for (Fd& connection : passed->fds) sender.accept(std::move(connection));
  }
  _exit(0);  // Other threads still use `sender`.
}

}  // namespace
}  // namespace licol::audit

int main() {
  using namespace licol;
  const Channel service{Fd(kChannelFd)};
  if (!is_ready(service.fd()) && access(audit::spool_path().c_str(), F_OK) != 0) return 0;
  const Error error = audit::serve(service).error();
  std::ignore = write_all(STDERR_FILENO, fmt::format("licol-audit: {}\n", error.message));
  if (!is_ready(service.fd())) return 1;
  for (Fd& connection : service.receive<int>().value_or(Received<int>{}).fds)
    launcher::refuse_caller(Channel(std::move(connection)), error);
  return 1;
}
