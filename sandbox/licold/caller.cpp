#include "sandbox/licold/caller.h"

#include <grp.h>
#include <sched.h>
#include <sys/resource.h>

#include <climits>
#include <csignal>

#include "sandbox/kernel/privileges.h"
#include "sandbox/os/files.h"
#include "sandbox/os/signals.h"
#include "sandbox/os/status.h"
#include "sandbox/os/text.h"

namespace licol::service {
namespace {

// The kernel escapes a newline in the process's name, so that cannot pass for a field.
std::string field_of(const std::string& status, const std::string& name) {
  const std::size_t line = status.find('\n' + name + ":\t");
  if (line == std::string::npos) return "";
  const std::size_t start = line + name.size() + 3;
  return status.substr(start, status.find('\n', start) - start);
}

Result<std::vector<gid_t>> groups_of_peer(const Channel& connection) {
  socklen_t size = 0;
  getsockopt(connection.fd(), SOL_SOCKET, SO_PEERGROUPS, nullptr, &size);
  std::vector<gid_t> groups(size / sizeof(gid_t));
  TRY(sys(getsockopt(connection.fd(), SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size),
          "ask for the caller's groups"));
  return groups;
}

bool is_unconfined(std::string_view label) {
  return label == "unconfined" || label.ends_with(" (unconfined)") || contains(label, ":unconfined_t:");
}

}  // namespace

Confinement confinement_of(int folder, const std::string& process) {
  const std::string status = read_file(folder, join(process, "status")).value_or("");
  Confinement confinement{.filters = field_of(status, "Seccomp_filters"),
                          .no_new_privileges = field_of(status, "NoNewPrivs"),
                          .label = read_file(folder, join(process, "attr/current")).value_or("")};
  for (const char* kind : {"ns/user", "ns/pid", "ns/cgroup"})
    confinement.namespaces.push_back(read_link(folder, join(process, kind)).value_or(""));
  return confinement;
}

Result<Caller> Caller::hold(const Channel& connection, const ucred& peer) {
  Caller caller;
  caller.peer_ = peer;
  caller.groups_ = TRY(groups_of_peer(connection));
  caller.process_ = TRY(open_at(AT_FDCWD, fmt::format("/proc/{}", peer.pid), O_PATH | O_DIRECTORY));
  // Before the check on its user namespace. It cannot come back from another, so these are not of its making.
  caller.root_ = TRY(open_at(caller.process_.get(), "root", O_PATH));
  for (const char* kind : {"ns/mnt", "ns/net", "ns/ipc", "ns/uts"}) {
    Fd opened = TRY(open_at(caller.process_.get(), kind, O_RDONLY));
    caller.namespaces_.push_back(std::move(opened));
  }
  return caller;
}

Result<> Caller::check_is_no_more_confined_than(const Confinement& service) const {
  const Confinement own = confinement_of(process_.get(), ".");
  if (own.namespaces != service.namespaces) return fail("licol runs in a container");
  if (read_link(AT_FDCWD, proc_path(root_.get())).value_or("") != "/") return fail("licol runs in a chroot");
  if (own.filters != service.filters || own.no_new_privileges != service.no_new_privileges)
    return fail("licol runs under a seccomp filter or with no_new_privs, which its jail would escape");
  if (own.label != service.label && !is_unconfined(trim(own.label)))
    return fail("AppArmor or SELinux confines licol, which its jail would escape");
  return {};
}

std::string Caller::memberships() const {
  return read_file(process_.get(), "cgroup").value_or("");
}

// Its lines are in the order of the limits' numbers, with the values from column 26 on.
Result<> Caller::take_limits() const {
  constexpr std::size_t kNameColumns = 26;
  const std::string table = TRY(read_file(process_.get(), "limits"));
  const std::vector<std::string_view> lines = split(table, "\n");
  if (lines.size() <= RLIMIT_NLIMITS) return fail("cannot read the caller's limits");
  for (std::size_t number = 0; number < RLIMIT_NLIMITS; ++number) {
    const std::vector<std::string_view> words = split(lines[number + 1].substr(kNameColumns), " ");
    const auto resource = static_cast<__rlimit_resource>(number);
    rlimit limit{parse_number<rlim_t>(words.at(0)).value_or(RLIM_INFINITY),
                 parse_number<rlim_t>(words.at(1)).value_or(RLIM_INFINITY)};
    if (setrlimit(resource, &limit) == 0) continue;
    // A service without CAP_SYS_RESOURCE cannot go above its own.
    rlimit own{};
    getrlimit(resource, &own);
    limit = {std::min(limit.rlim_cur, own.rlim_max), std::min(limit.rlim_max, own.rlim_max)};
    TRY(sys(setrlimit(resource, &limit), "take the caller's limits"));
  }
  return {};
}

Result<> Caller::take_attributes() const {
  errno = 0;
  const int nice = getpriority(PRIO_PROCESS, static_cast<id_t>(peer_.pid));
  if (errno != 0) return fail_with(errno, "ask for the caller's priority");
  cpu_set_t cpus;
  const bool has_cpus = sched_getaffinity(peer_.pid, sizeof cpus, &cpus) == 0;
  // This fails if the caller is gone, so its number has not passed to another until now.
  const std::string status = TRY(read_file(process_.get(), "status"));
  setpriority(PRIO_PROCESS, 0, nice);
  if (has_cpus) sched_setaffinity(0, sizeof cpus, &cpus);
  umask(parse_number<mode_t>(field_of(status, "Umask"), 8).value_or(0077));

  const std::uint64_t ignored = parse_number<std::uint64_t>(field_of(status, "SigIgn"), 16).value_or(0);
  for (int signal = 1; signal < SIGRTMIN; ++signal)
    std::signal(signal, (ignored >> (signal - 1) & 1) != 0 && signal != SIGCHLD ? SIG_IGN : SIG_DFL);
  const sigset_t none = signal_set({});
  sigprocmask(SIG_SETMASK, &none, nullptr);

  // The kernel's own audit knows a user by the first. It lets neither be set everywhere.
  for (const char* name : {"loginuid", "oom_score_adj"})
    std::ignore =
        write_control(AT_FDCWD, join("/proc/self", name), read_file(process_.get(), name).value_or(""));
  return {};
}

Result<> Caller::become(std::span<const cap_value_t> kept) const {
  TRY(take_attributes());
  for (const Fd& one : namespaces_) TRY(sys(setns(one.get(), 0), "join the caller's namespaces"));
  const Status own_root = TRY(examine(AT_FDCWD, "/"));
  const Status its_root = TRY(examine(root_.get()));
  if (own_root.mount != its_root.mount || own_root.inode != its_root.inode)
    return fail("licol runs in a chroot");
  TRY(take_limits());
  TRY(sys(setgroups(groups_.size(), groups_.data()), "take the caller's groups"));
  TRY(sys(setresgid(peer_.gid, peer_.gid, peer_.gid), "take group {}", peer_.gid));
  return sandbox::become_user(peer_.uid, kept);
}

}  // namespace licol::service
