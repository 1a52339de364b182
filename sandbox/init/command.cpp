#include "sandbox/init/command.h"

#include <poll.h>
#include <sys/wait.h>

#include <optional>

#include "sandbox/init/clock.h"
#include "sandbox/init/ending.h"
#include "sandbox/os/process.h"
#include "sandbox/os/signals.h"

namespace licol::sandbox {
namespace {

struct Clocks {
  Clock run;
  Clock tool;
};

// A copy of the command's environment for this process, where execvp looks for PATH.
class BorrowedEnvironment {
 public:
  explicit BorrowedEnvironment(const CommandSpec& command) : variables_(c_array(command.environment)) {
    environ = variables_.data();
  }
  BorrowedEnvironment(const BorrowedEnvironment&) = delete;
  BorrowedEnvironment& operator=(const BorrowedEnvironment&) = delete;
  ~BorrowedEnvironment() { environ = nullptr; }

 private:
  std::vector<char*> variables_;
};

Result<Child> start(const Confined& jail) {
  const std::vector<char*> arguments = c_array(jail.command.arguments);
  const BorrowedEnvironment environment(jail.command);
  const sigset_t no_signals = signal_set({});
  const Fd& terminal = jail.streams.terminal();
  return spawn(0, jail.command.arguments.at(0), [&] {
    if (setpgid(0, 0) != 0) return;
    if (terminal && jail.terminal.foreground && tcsetpgrp(terminal.get(), getpid()) != 0) return;
    if (!jail.streams.install() || sigprocmask(SIG_SETMASK, &no_signals, nullptr) != 0) return;
    execvp(arguments[0], arguments.data());
  });
}

// Reaps what has ended. Returns the command's wait status once it is among them.
Result<std::optional<int>> reap(pid_t command, const Channel& supervisor) {
  int status = 0;
  pid_t pid = 0;
  for (int reaped = 1; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0; ++reaped) {
    const bool has_done_enough = reaped >= kReapedAtOnce && pid != command;
    if (has_done_enough && raise(SIGCHLD) == 0) break;
    if (pid != command) continue;
    if (!WIFSTOPPED(status)) return status;
    // A supervisor that is not reading must not hold up the clock, so a stop goes unreported then.
    if (is_ready(supervisor.fd(), 0, POLLOUT))
      TRY(supervisor.send(InitReport{InitReport::Kind::stopped, WSTOPSIG(status)}));
  }
  return std::nullopt;
}

Result<> obey(const Channel& supervisor, pid_t command, const Fd& terminal, Clocks& clocks) {
  const auto [order, no_fds] = TRY(supervisor.receive<InitOrder>());
  // A shell may have moved to a group of its own making.
  const pid_t group = getpgid(command);
  if (order.kind == InitOrder::Kind::foreground) {
    tcsetpgrp(terminal.get(), group);
  } else if (order.kind == InitOrder::Kind::expire) {
    TRY(clocks.run.set(1));
  } else if (order.kind == InitOrder::Kind::pause || order.kind == InitOrder::Kind::resume) {
    TRY(order.kind == InitOrder::Kind::pause ? clocks.tool.pause() : clocks.tool.resume());
  } else {
    kill(group > 1 ? -group : command, order.signal);
  }
  return {};
}

Result<InitReport> supervise(const Confined& jail, const Channel& supervisor, pid_t command,
                             const Fd& children, Clocks& clocks) {
  std::optional<InitReport::Kind> timed_out;
  while (true) {
    std::array<pollfd, 4> watched{{{children.get(), POLLIN, 0},
                                   {supervisor.fd(), POLLIN, 0},
                                   {clocks.run.fd(), POLLIN, 0},
                                   {timed_out ? -1 : clocks.tool.fd(), POLLIN, 0}}};
    TRY(sys(TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1)), "wait for the command"));
    if (watched[0].revents != 0 && next_signal(children)) {
      const std::optional<int> status = TRY(reap(command, supervisor));
      if (status) return InitReport{timed_out.value_or(InitReport::Kind::ended), *status};
    }
    if (watched[1].revents != 0) TRY(obey(supervisor, command, jail.streams.terminal(), clocks));
    if (watched[2].revents != 0 || watched[3].revents != 0) {
      if (timed_out) return InitReport{*timed_out};
      timed_out = watched[2].revents != 0 ? InitReport::Kind::timed_out : InitReport::Kind::tool_timed_out;
      TRY(clocks.run.set(kGraceMs));
      ask_all_to_end();
    }
  }
}

}  // namespace

Result<InitReport> run_command(Confined& jail, const Channel& supervisor) {
  // With SIGTTOU blocked, a process in the background may hand the terminal on.
  const Fd children = TRY(watch_signals({SIGCHLD, SIGTTOU}));
  if (const Fd master = TRY(jail.streams.open_terminal(jail.terminal)))
    TRY(supervisor.send(InitReport{InitReport::Kind::terminal}, std::array{master.get()}));
  Clocks clocks;
  TRY(clocks.run.set(jail.command.time_limit_ms));
  const auto command = start(jail);
  if (!command) return InitReport{InitReport::Kind::not_started, command.error().code};
  jail.streams.release_pipes();
  // Only now, since init hears no order while the first exec waits for an answer.
  const auto report = clocks.tool.set(jail.command.tool_limit_ms).and_then([&] {
    return supervise(jail, supervisor, command->pid, children, clocks);
  });
  return report ? *report : InitReport{InitReport::Kind::broke, 0, MessageText(report.error().message)};
}

}  // namespace licol::sandbox
