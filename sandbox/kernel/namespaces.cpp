#include "sandbox/kernel/namespaces.h"

#include <sched.h>
#include <sys/prctl.h>

#include <csignal>

#include "sandbox/kernel/privileges.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol::sandbox {
namespace {

constexpr unsigned kStandInForRoot = 1000;

struct NamespaceKind {
  int flag;
  const char* name;
};
constexpr std::array<NamespaceKind, 5> kNamespaceKinds{{{CLONE_NEWNS, "mnt"},
                                                        {CLONE_NEWNET, "net"},
                                                        {CLONE_NEWIPC, "ipc"},
                                                        {CLONE_NEWUTS, "uts"},
                                                        {CLONE_NEWCGROUP, "cgroup"}}};

Result<> map_own_ids(pid_t init) {
  const Ids host{geteuid(), getegid()};
  const Ids inside = ids_inside(host);
  // The child is not reaped yet, so its number cannot have passed to another process.
  const Fd process = TRY(open_at(AT_FDCWD, fmt::format("/proc/{}", init), O_PATH | O_DIRECTORY));
  TRY(write_control(process.get(), "setgroups", "deny"));
  TRY(write_control(process.get(), "gid_map", fmt::format("{} {} 1", inside.group, host.group)));
  return write_control(process.get(), "uid_map", fmt::format("{} {} 1", inside.user, host.user));
}

Result<Child> spawn_as_init(int clone_flags, const std::string& name, const Fd& program,
                            const Channel& channel, const Channel* for_user_namespace = nullptr) {
  const std::array<std::string, 1> words{"licol-init"};
  const std::vector<char*> arguments = c_array(words);
  return spawn(clone_flags | CLONE_NEWPID, name, [&] {
    // Here the parent is still held in clone, so it cannot die later and leave a jail that goes on.
    if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) != 0) return;
    // Until its exec is complete, a parent that is not dumpable could not open this.
    if (for_user_namespace != nullptr) {
      const Fd own(open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC));
      if (!own || !for_user_namespace->send(0, std::array{own.get()})) return;
    }
    if (keep_setup_capabilities_over_exec()) become_helper(program.get(), channel.fd(), arguments.data());
  });
}

}  // namespace

Ids ids_inside(Ids host) {
  return {host.user == 0 ? kStandInForRoot : host.user, host.group == 0 ? kStandInForRoot : host.group};
}

Result<Child> spawn_init(const Fd& program, const Channel& channel, Fd& user_namespace) {
  auto ends = TRY(Channel::make_pair());
  Child init = TRY(spawn_as_init(CLONE_NEWUSER, "the jail's init in a new user namespace", program, channel,
                                 &ends.second));
  std::ignore = ends.second.release();
  auto mapped = ends.first.receive<int>().and_then([&](Received<int> sent) -> Result<> {
    if (sent.fds.empty()) return fail_with(EMFILE, "hold the jail's user namespace");
    user_namespace = std::move(sent.fds.front());
    return map_own_ids(init.pid);
  });
  if (mapped) return init;
  send_signal(init.handle, SIGKILL);
  TRY(wait_for(init));
  return tl::unexpected(mapped.error());
}

// A process cannot come back from a user namespace, so a child enters it, and makes init a child of ours.
Result<Child> spawn_init_in(const Fd& user_namespace, const Fd& program, const Channel& channel) {
  Result<Child> init = fail("the jail's init did not start");
  const Child between = TRY(spawn(CLONE_FILES, "a further jail's init", [&] {
    if (setns(user_namespace.get(), CLONE_NEWUSER) != 0) return;
    init = spawn_as_init(CLONE_PARENT, "a further jail's init", program, channel);
    _exit(0);
  }));
  TRY(wait_for(between));
  return init;
}

Result<> enter_namespaces(int clone_flags) {
  const Fd own = TRY(open_at(AT_FDCWD, "/proc/thread-self/ns", O_PATH | O_DIRECTORY));
  for (const auto& [flag, name] : kNamespaceKinds) {
    if ((clone_flags & flag) == 0) continue;
    const std::string before = TRY(read_link(own.get(), name));
    TRY(sys(unshare(flag), "make a new {} namespace", name));
    const std::string after = TRY(read_link(own.get(), name));
    if (before == after) return fail("the new {} namespace did not take effect", name);
  }
  return {};
}

Result<> confirm_init_identity() {
  const std::string map = TRY(read_file(AT_FDCWD, "/proc/self/uid_map"));
  const std::vector<std::string_view> fields = split(map, " \n");
  const bool one_ordinary_user = fields.size() == 3 && fields[2] == "1" && geteuid() != 0;
  if (getpid() != 1 || !one_ordinary_user) return fail("the user and PID namespaces did not take effect");
  int on_parents_death = 0;
  prctl(PR_GET_PDEATHSIG, &on_parents_death, 0, 0, 0);
  if (on_parents_death != SIGKILL) return fail("tying the jail to its launcher did not take effect");
  return {};
}

}  // namespace licol::sandbox
