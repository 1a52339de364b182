// Namespaces, capabilities, the system call filter, the environment and the host's sockets.
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "e2e/fixture.h"
#include "sandbox/kernel/landlock.h"
#include "sandbox/os/files.h"

namespace licol::test {
namespace {

using testing::Each;
using testing::SizeIs;

class Isolation : public JailTest {
 protected:
  // A mock server on the host, which listens until it is destroyed.
  [[nodiscard]] std::unique_ptr<Process> serve(std::vector<Words> verbs) const {
    const std::size_t sockets = verbs.size();
    verbs.push_back({"wait"});
    auto server = std::make_unique<Process>(natively(probe_command(verbs)));
    for (std::size_t index = 0; index < sockets; ++index) server->expect("ok\n");
    return server;
  }
};
IN_EVERY_MODE(Isolation);

TEST_P(Isolation, EveryNamespaceIsNew) {
  std::vector<Words> verbs;
  for (const char* kind : {"user", "mnt", "pid", "net", "ipc", "uts", "cgroup"})
    verbs.push_back({"namespace", kind});
  const Words inside = probe(verbs);
  EXPECT_THAT(inside, AllOf(SizeIs(7), Each(testing::StartsWith("ok "))));
  EXPECT_THAT(inside, testing::Pointwise(testing::Ne(), probe_natively(verbs)));
}

TEST_P(Isolation, TheJailHasNoPrivilegeAndIsNeverRoot) {
  std::vector<Words> sets;
  for (const char* set : {"CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb"}) {
    for (const char* process : {"self", "1"}) sets.push_back({"status", process, set});
  }
  EXPECT_THAT(probe(sets), AllOf(SizeIs(10), Each("ok 0000000000000000")));
  EXPECT_THAT(probe({{"status", "self", "NoNewPrivs"}, {"status", "1", "Seccomp"}, {"uid"}}),
              ElementsAre("ok 1", "ok 2", "ok " + std::to_string(user() == 0 ? 1000 : user())));
}

TEST_P(Isolation, OnlyLicoldKeepsCapabilities) {
  Process jail(jailed(probe_command({{"uid"}, {"wait"}})));
  jail.expect("ok");
  const auto status_of = [](pid_t pid) { return contents_of("/proc/" + std::to_string(pid) + "/status"); };
  const std::string ids = fmt::format("Uid:\t{0}\t{0}\t{0}\t{0}\n", user());
  // CAP_SYS_PTRACE and CAP_NET_BIND_SERVICE, and only in the jail's user namespace.
  EXPECT_THAT(status_of(jail.pid()), AllOf(HasSubstr("CapPrm:\t0000000000080400"), HasSubstr(ids)));
  const auto user_namespace_of = [](pid_t pid) {
    return read_link(AT_FDCWD, fmt::format("/proc/{}/ns/user", pid)).value();
  };
  EXPECT_EQ(user_namespace_of(jail.pid()), user_namespace_of(descendant_named("probe")));
  int launchers = 0;
  for (const pid_t pid : descendants_of(jail.pid())) {
    const bool is_launcher = name_of_process(pid) == "licold" && GetParam() != Mode::rootless;
    launchers += is_launcher ? 1 : 0;
    // CAP_DAC_OVERRIDE.
    EXPECT_THAT(status_of(pid),
                AllOf(HasSubstr(is_launcher ? "CapPrm:\t0000000000000002" : "CapPrm:\t0000000000000000"),
                      HasSubstr(ids)));
  }
  EXPECT_EQ(launchers, GetParam() == Mode::rootless ? 0 : 1);
  EXPECT_EQ(jail.finish().status, 0);
}

TEST_P(Isolation, TheJailMakesNoNamespace) {
  const std::vector<Words> attempts{{"unshare-files"}, {"clone-user"}, {"setns"}, {"unshare-user"}};
  EXPECT_THAT(probe(attempts), ElementsAre("ok", "EPERM", "EPERM", "EPERM"));
  EXPECT_THAT(probe_natively(attempts), ElementsAre("ok", "EINVAL", "EBADF", "ok"));
}

TEST_P(Isolation, TheFilterIsAnAllowList) {
  const std::vector<Words> unlisted{{"clone3"}, {"io_uring_setup"}, {"keyctl"}, {"open_tree"}};
  EXPECT_THAT(probe(unlisted), AllOf(SizeIs(4), Each("ENOSYS")));
  EXPECT_THAT(probe_natively(unlisted), AllOf(SizeIs(4), Each(Not("ENOSYS"))));
  const std::vector<Words> forbidden{{"mount"}, {"umount2"}, {"perf_event_open"}};
  EXPECT_THAT(probe(forbidden), AllOf(SizeIs(3), Each("EPERM")));
  EXPECT_THAT(probe_natively(forbidden), AllOf(SizeIs(3), Each(Not("EPERM"))));
}

TEST_P(Isolation, AForeignAbiIsUnknown) {
  // A kernel without that ABI kills the caller, outside and inside.
  const bool kernel_has_it = probe_natively({{"getpid-32"}}) == Words{"ok"};
  const Outcome inside = run(jailed({"probe", "getpid-32"}));
  EXPECT_THAT(inside.output,
              kernel_has_it ? testing::Matcher<std::string>("ENOSYS\n") : Not(HasSubstr("ok")));
}

TEST_P(Isolation, NothingIsTypedIntoATerminal) {
  constexpr unsigned long kHighBit = 1UL << 32;
  std::vector<Words> requests;
  for (const unsigned long request :
       {TIOCSTI + 0UL, TIOCSTI + kHighBit, TIOCLINUX + 0UL, TIOCLINUX + kHighBit, TCGETS + 0UL}) {
    requests.push_back({"ioctl", std::to_string(request)});
  }
  EXPECT_THAT(probe(requests), ElementsAre("EPERM", "EPERM", "EPERM", "EPERM", "EBADF"));
  EXPECT_THAT(probe_natively(requests), AllOf(SizeIs(5), Each("EBADF")));
}

TEST_P(Isolation, OnlyOrdinarySocketsCanBeMade) {
  const auto socket_of = [](long family, int type, int protocol) {
    return Words{"socket", std::to_string(family), std::to_string(type), std::to_string(protocol)};
  };
  EXPECT_THAT(probe({socket_of(AF_INET, SOCK_DGRAM, 0), socket_of(AF_NETLINK, SOCK_RAW, 0),
                     socket_of(AF_VSOCK, SOCK_STREAM, 0), socket_of(AF_ALG, SOCK_SEQPACKET, 0),
                     socket_of(AF_BRIDGE, SOCK_RAW, 0), socket_of(AF_NETLINK, SOCK_RAW, 15),
                     socket_of(AF_INET, SOCK_STREAM, 132)}),
              ElementsAre("ok", "ok", "EAFNOSUPPORT", "EAFNOSUPPORT", "EAFNOSUPPORT", "EPROTONOSUPPORT",
                          "EPROTONOSUPPORT"));
}

TEST_P(Isolation, InitAndTheHostsProcessesAreOutOfReach) {
  const auto bystander = serve({{"listen-unix", "@bystander"}});
  const std::string pid = std::to_string(bystander->pid());
  EXPECT_THAT(probe({{"signal", pid, "0"},
                     {"trace", "1"},
                     {"read", "/proc/1/environ"},
                     {"read", "/proc/1/fd/3"},
                     {"signal", "1", "9"},
                     {"signal", "1", "19"},
                     {"status", "1", "Pid"}}),
              ElementsAre("ESRCH", "EPERM", "EACCES", "EACCES", "ok", "ok", "ok 1"));
  EXPECT_THAT(probe_natively({{"signal", pid, "0"}}), ElementsAre("ok"));
}

TEST_P(Isolation, InitCannotBeSlowedDown) {
  EXPECT_THAT(
      probe(
          {{"renice", "1"}, {"starve", "1"}, {"idle", "1"}, {"starve", "0"}, {"renice", "0"}, {"idle", "0"}}),
      ElementsAre("EPERM", "EPERM", "EPERM", "ok", "ok", "ok"));
}

TEST_P(Isolation, TheEnvironmentIsAnAllowListAlsoInInit) {
  base_.variables.insert({{"API_TOKEN", "hunter2"}, {"LANG", "C"}, {"WANTED", "yes"}});
  Process jail(jailed({"sh", "-c", "env; cat /proc/*/environ /proc/*/cmdline; echo listed; cat"},
                      {"--env", "WANTED", "--env", "GIVEN=a=b"}));
  jail.expect("listed\n");
  for (const pid_t pid : descendants_of(jail.pid())) {
    EXPECT_THAT(contents_of("/proc/" + std::to_string(pid) + "/environ"), Not(HasSubstr("hunter2")));
  }
  EXPECT_THAT(jail.finish().output, AllOf(Not(HasSubstr("hunter2")), HasSubstr("LANG=C\n"),
                                          HasSubstr("WANTED=yes\n"), HasSubstr("GIVEN=a=b\n")));
}

TEST_P(Isolation, NoDescriptorIsInherited) {
  base_.steps.push_back(redirect(40, outside_, O_RDONLY));
  EXPECT_THAT(probe({{"descriptors"}}), ElementsAre("ok 0 1 2"));
  EXPECT_THAT(probe_natively({{"descriptors"}}), ElementsAre(HasSubstr(" 40")));
}

TEST_P(Isolation, LoopbackWorksButIsNotTheHosts) {
  const auto server = serve({{"listen-tcp", "8471"}});
  EXPECT_THAT(probe({{"connect-tcp", "8471"}, {"listen-tcp", "8471"}, {"connect-tcp", "8471"}}),
              ElementsAre("ECONNREFUSED", "ok", "ok"));
  EXPECT_THAT(probe_natively({{"connect-tcp", "8471"}}), ElementsAre("ok"));
}

TEST_P(Isolation, TheHostsSocketsNeedAGrant) {
  const Words names{outside_ + "/bus", in_workspace("db.sock"), "@abstract"};
  std::vector<Words> listens;
  std::vector<Words> connects;
  for (const std::string& name : names) {
    listens.push_back({"listen-unix", name});
    connects.push_back({"connect-unix", name});
  }
  const auto server = serve(listens);
  EXPECT_THAT(probe_natively(connects), ElementsAre("ok", "ok", "ok"));
  EXPECT_THAT(probe(connects, {"--read", outside_}), ElementsAre("EACCES", "EACCES", "ECONNREFUSED"));

  base_.variables["SSH_AUTH_SOCK"] = names[0];
  write_user_policy("[files]\nsockets = ['$SSH_AUTH_SOCK', 'db.sock']\n");
  EXPECT_THAT(probe(connects), ElementsAre("ok", "ok", "ECONNREFUSED"));
  EXPECT_THAT(shell("echo $SSH_AUTH_SOCK"), Prints(names[0] + "\n"));
}

TEST_P(Isolation, ASocketThatTheHostBindsLaterIsStoppedFromLandlockAbi9) {
  Process jail(jailed(probe_command({{"uid"}, {"wait"}, {"connect-unix", "late.sock"}})));
  jail.expect("ok");
  const auto server = serve({{"listen-unix", "late.sock"}});
  // On older kernels this is a limit that docs/security.md states.
  const bool is_stopped = sandbox::landlock_abi().value_or(0) >= sandbox::kLandlockAbiForSockets;
  EXPECT_EQ(jail.finish().lines().back(), is_stopped ? "EACCES" : "ok");
}

TEST_P(Isolation, TheJailsOwnSocketsWorkAndAStaleOneCanBeReplaced) {
  EXPECT_THAT(probe({{"listen-unix", "/tmp/s"},
                     {"connect-unix", "/tmp/s"},
                     {"listen-unix", "app.sock"},
                     {"connect-unix", "app.sock"}}),
              ElementsAre("ok", "ok", "ok", "ok"));
  EXPECT_THAT(probe({{"unlink", "app.sock"}, {"listen-unix", "app.sock"}}), ElementsAre("ok", "ok"));
}

}  // namespace
}  // namespace licol::test
