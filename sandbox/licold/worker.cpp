#include "sandbox/licold/worker.h"

#include <sys/prctl.h>
#include <sys/random.h>

#include <csignal>

#include "sandbox/kernel/privileges.h"
#include "sandbox/launcher/launcher.h"
#include "sandbox/launcher/protocol.h"
#include "sandbox/os/files.h"
#include "sandbox/os/sockets.h"

namespace licol::service {
namespace {

using launcher::Admission;
using launcher::Hello;

// To guard opens and make a user namespace where users may not, to make cgroups in root's, and to leave those
// root's own. The launcher drops all but the second before anything runs.
constexpr std::array<cap_value_t, 3> kCapabilitiesOfAWorker{CAP_SYS_ADMIN, CAP_DAC_OVERRIDE, CAP_SETUID};

constexpr long kSecondsForHello = 10;

// The process that has connected may have ended, and left its number to another. An answer that the kernel
// stamps with that number, after we have taken hold of the process, shows that it is the one on the line.
Result<Received<Hello>> challenge(const Channel& connection, const ucred& peer) {
  Admission first;
  TRY(sys(getrandom(&first.challenge, sizeof first.challenge, 0), "make a challenge"));
  set_time_limit(connection.fd(), kSecondsForHello);
  TRY(connection.set_names_senders(true));
  TRY(connection.send(first));
  pid_t sender = -1;
  Received<Hello> hello = TRY(connection.receive<Hello>(&sender));
  TRY(connection.set_names_senders(false));
  set_time_limit(connection.fd(), 0);
  if (hello.message.challenge != first.challenge || sender != peer.pid)
    return fail("the process that has connected must answer itself");
  return hello;
}

Result<> check_can_launch(const Received<Hello>& hello, const Caller& caller, const Shared& shared) {
  if (hello.message.purpose != Hello::Purpose::launch || hello.fds.size() != 1)
    return fail("it does not know this request");
  const struct stat ours = TRY(status_of(shared.init_program.get()));
  const struct stat theirs = TRY(status_of(hello.fds[0].get()));
  if (!same_file(ours, theirs)) return fail("it belongs to another installation or version of licol");
  TRY(caller.check_is_no_more_confined_than(shared.confinement));
  return shared.cgroups.check_can_bound();
}

Result<> launch(const Channel& connection, const Hello& hello, const Call& call, const Caller& caller,
                Shared shared) {
  RunCgroups cgroups = TRY(shared.cgroups.enter_run(call.peer.uid, call.number, caller.memberships()));
  launcher::LauncherSetup setup{launcher::Role::service, call.peer.pid, std::move(shared.init_program)};
  if (hello.waives_cgroups == 0) setup.cgroups = cgroups.places;
  TRY(caller.become(kCapabilitiesOfAWorker));
  TRY(sys(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "hide licold"));
  // A change of user has cleared this.
  TRY(sys(prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0), "die with the service"));
  if (getppid() != call.service) return fail("the service has ended");
  return serve_supervisor(connection, setup);
}

}  // namespace

void work(const Channel& connection, const Call& call, Channel to_sender, Shared shared) {
  const auto answer = [&](Admission::Kind kind, const std::string& reason) {
    std::ignore = connection.send(Admission{.kind = kind, .reason = MessageText(reason)});
  };
  if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) != 0 || getppid() != call.service) return;
  const auto caller = Caller::hold(connection, call.peer);
  auto hello = challenge(connection, call.peer);
  if (!hello) return answer(Admission::Kind::refused, hello.error().message);
  if (hello->message.purpose == Hello::Purpose::audit) {
    std::ignore = to_sender.send(0, std::array{connection.fd()});
    return;
  }
  std::ignore = to_sender.release();
  const auto possible =
      caller.and_then([&](const Caller& held) { return check_can_launch(*hello, held, shared); });
  if (!possible) return answer(Admission::Kind::declined, possible.error().message);
  hello->fds.clear();

  // The caller reads its policy meanwhile.
  answer(Admission::Kind::go_on, "");
  const auto launched = launch(connection, hello->message, call, *caller, std::move(shared));
  if (!launched)
    std::ignore = connection.send(launcher::Prepared{.failure = MessageText(launched.error().message)});
}

}  // namespace licol::service
