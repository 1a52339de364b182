#include "sandbox/launcher/refusal.h"

#include <fcntl.h>
#include <sys/time.h>

#include <csignal>

namespace licol::launcher {

void close_at_once(Fd connection) {
  struct sigaction interrupting {};
  interrupting.sa_handler = [](int /*signal*/) {};
  sigaction(SIGALRM, &interrupting, nullptr);
  constexpr itimerval kEveryMillisecond{{0, 1000}, {0, 1000}};
  constexpr itimerval kNever{};
  setitimer(ITIMER_REAL, &kEveryMillisecond, nullptr);
  connection.reset();
  setitimer(ITIMER_REAL, &kNever, nullptr);
}

void refuse_caller(Channel connection, const Error& reason) {
  fcntl(connection.fd(), F_SETFL, O_NONBLOCK);
  std::ignore =
      connection.send(Admission{.kind = Admission::Kind::refused, .reason = MessageText(reason.message)});
  close_at_once(connection.release());
}

}  // namespace licol::launcher
