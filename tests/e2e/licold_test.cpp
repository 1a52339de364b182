// licold's own walls, and its protocol as a supervisor that has been taken over would speak it.
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <filesystem>
#include <random>

#include "e2e/fixture.h"
#include "sandbox/os/files.h"
#include "sandbox/os/process.h"
#include "sandbox/os/text.h"
#include "supervisor/daemon/protocol.h"

namespace licol::test {
namespace {

using daemon::Request;

// A licold, with this process as its supervisor.
class Conversation {
 public:
  explicit Conversation(uid_t user) {
    const Fd program = open_at(AT_FDCWD, installation() + "/libexec/licol/licold", O_PATH).value();
    const Words words{"licold", std::to_string(user), "no-cgroups"};
    const std::vector<char*> arguments = c_array(words);
    licold_ = spawn(0, "licold", [&] {
                become_helper(program.get(), keeper.second.fd(), arguments.data());
              }).value();
    std::ignore = keeper.second.release();
  }

  void ask(Request::Kind kind, const std::vector<int>& fds = {}) const {
    std::ignore = keeper.first.send(Request{kind}, fds);
  }

  // Returns licold's exit status, and the last reason that it gave.
  std::pair<int, std::string> finish() {
    shutdown(keeper.first.fd(), SHUT_WR);
    std::ignore = judge.first.release();
    std::string failure;
    for (auto answer = keeper.first.receive<daemon::Prepared>(); answer;
         answer = keeper.first.receive<daemon::Prepared>())
      failure = answer->message.failure.str();
    return {wait_for(licold_).value(), failure};
  }

  std::pair<Channel, Channel> keeper = Channel::make_pair().value();
  std::pair<Channel, Channel> init = Channel::make_pair().value();
  std::pair<Channel, Channel> judge = Channel::make_pair().value();

 private:
  Child licold_;
};

std::string status_field(pid_t process, const std::string& field) {
  const std::string status = contents_of(fmt::format("/proc/{}/status", process));
  const std::size_t start = status.find('\n' + field + ":\t") + field.size() + 3;
  return status.substr(start, status.find('\n', start) - start);
}

bool holds_fanotify(pid_t process) {
  std::error_code gone;
  return std::ranges::any_of(
      std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", process), gone),
      [&](const auto& file) { return read_symlink(file.path(), gone) == "anon_inode:[fanotify]"; });
}

class Licold : public JailTest {};
IN_MODES(Licold, Mode::root, Mode::sudo);

TEST_P(Licold, RunsUnderAFilterAndKeepsTheGroupToItself) {
  wait_until_alone();
  Process jail(jailed({"sh", "-c", "echo ready; read go"}));
  jail.expect("ready\n");
  const pid_t keeper = descendant_named("licold");
  const pid_t relay = descendant_named("guard");
  for (const pid_t process : {keeper, relay}) {
    EXPECT_EQ(std::stoi(status_field(process, "Seccomp_filters")),
              std::stoi(status_field(getpid(), "Seccomp_filters")) + 1);
    EXPECT_EQ(status_field(process, "NoNewPrivs"), "1");
  }
  for (const pid_t process : descendants_of(getpid()))
    EXPECT_EQ(holds_fanotify(process), process == keeper || process == relay) << name_of_process(process);
}

TEST_P(Licold, MarksNoMountOfTheHost) {
  // A mount of the test's own, in case it does.
  Start holder = natively({"sh", "-c", "echo ready; read go"});
  holder.steps.push_back(bind_over(outside_, outside_));
  Process host(holder);
  host.expect("ready\n");
  const Fd mount = open_at(AT_FDCWD, fmt::format("/proc/{}/root{}", host.pid(), outside_), O_PATH).value();
  Conversation licold(user());
  licold.ask(Request::Kind::start_jail, {licold.init.second.fd()});
  licold.ask(Request::Kind::limit_jail, {licold.judge.second.fd()});
  licold.ask(Request::Kind::guard_mounts, {mount.get()});
  EXPECT_THAT(licold.finish().second,
              testing::AnyOf(HasSubstr("only a mount of the jail"), HasSubstr("no mounts of its own")));
}

TEST_P(Licold, SurvivesRandomRequestsAndVerdictsAndLeavesNothing) {
  std::mt19937 random(20261226);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat.
  const Fd memory = memory_file("x").value();
  std::set<std::string> reasons;
  for (int round = 0; round < (is_guest() ? 20 : 400); ++round) {
    Conversation licold(user());
    const std::array known{licold.init.second.fd(), licold.judge.second.fd(), memory.get()};
    const std::vector<std::pair<Request::Kind, std::vector<int>>> proper{
        {Request::Kind::start_jail, {known[0]}},
        {Request::Kind::start_jail, {known[0]}},
        {Request::Kind::limit_jail, {known[1]}},
        {Request::Kind::guard_mounts, {}},
        {Request::Kind::seal, {}},
        {Request::Kind::open_call, {}},
        {Request::Kind::close_call, {}},
        {Request::Kind::end_jail, {}}};
    for (auto [kind, fds] : proper) {
      const auto fault = random() % 16;
      if (fault == 0) continue;
      if (fault == 1) kind = static_cast<Request::Kind>(random() % 8);
      if (fault == 2) fds.assign(random() % (Channel::kMaxFds + 1), known.at(random() % known.size()));
      if (fault == 3 || fault == 4) {
        std::string noise(fault == 3 ? sizeof(Request) : 1 + random() % 3000, '\0');
        std::ranges::generate(noise, [&] { return static_cast<char>(random()); });
        send((random() % 2 == 0 ? licold.keeper : licold.judge).first.fd(), noise.data(), noise.size(),
             MSG_NOSIGNAL);
      }
      std::ignore =
          licold.judge.first.send(static_cast<daemon::Verdict>(3 + random() % 16 / 7 - random() % 20 / 19));
      licold.ask(kind, fds);
    }
    const auto [status, reason] = licold.finish();
    ASSERT_EQ(status, 0) << "round " << round;
    reasons.insert(reason);
  }
  EXPECT_THAT(reasons, testing::Contains(HasSubstr("Protocol error")));
  // The control. Whether a round above ends well depends on how soon its init has mounts to guard.
  Conversation orderly(user());
  orderly.ask(Request::Kind::start_jail, {orderly.init.second.fd()});
  for (const auto kind : {Request::Kind::limit_jail, Request::Kind::seal, Request::Kind::end_jail})
    orderly.ask(kind);
  EXPECT_EQ(orderly.finish(), std::pair(0, std::string()));
  wait_until_alone();
}

}  // namespace
}  // namespace licol::test
