#include "supervisor/run/attend.h"

#include <sys/eventfd.h>

#include "sandbox/os/signals.h"
#include "sandbox/os/thread.h"

namespace licol {
namespace {

using sandbox::Report;

// A shell sends no signal when `fg` brings back a job that is running.
constexpr int kForegroundCheckMs = 100;

// Delivers a signal that is blocked here to `target`, and to this process with its default effect.
void suffer(int signal, pid_t target) {
  const sigset_t set = signal_set({signal});
  kill(target, signal);
  sigprocmask(SIG_UNBLOCK, &set, nullptr);
  sigprocmask(SIG_BLOCK, &set, nullptr);
}

constexpr const char* kInterrupted = "the run was interrupted";

bool asks_to_end(int signal) {
  return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM ||
         signal == stop_signal();
}

// Returns the signal if one asks licol to end.
int await_news(const Fd& signals, Terminal& terminal, approvals::Desk& desk, const Fd& also) {
  std::vector<pollfd> watched{
      terminal.interests().front(), {signals.get(), POLLIN, 0}, {also.get(), POLLIN, 0}};
  desk.add_interests(watched);
  poll(watched.data(), watched.size(), desk.patience_ms());
  std::ignore = terminal.relay(watched[0], {});
  int ending_signal = 0;
  while (const auto signal = next_signal(signals)) {
    if (asks_to_end(static_cast<int>(signal->ssi_signo))) ending_signal = static_cast<int>(signal->ssi_signo);
  }
  if (ending_signal != 0) desk.dismiss(kInterrupted);
  return ending_signal;
}

class Attendant {
 public:
  Attendant(const sandbox::Jail& jail, Terminal& terminal, approvals::Desk& desk, bool stops_on_term)
      : jail_(jail), terminal_(terminal), desk_(desk), stops_on_term_(stops_on_term) {}

  Result<Attended> attend(const Fd& signals) {
    while (true) {
      terminal_.take_if_possible();
      const auto [keyboard, output] = terminal_.interests();
      std::vector<pollfd> watched{
          keyboard, output, {signals.get(), POLLIN, 0}, {jail_.report_fd(), POLLIN, 0}};
      desk_.add_interests(watched);
      const int patience =
          terminal_.wants_keyboard() && !terminal_.has_keyboard() ? kForegroundCheckMs : desk_.patience_ms();
      TRY(sys(TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), patience)), "wait for the jail"));
      if (!terminal_.relay(watched[0], watched[1])) jail_.signal_command(SIGHUP);
      if (watched[2].revents != 0) {
        while (const auto signal = next_signal(signals)) on_signal(*signal);
      }
      serve_desk();
      if (watched[3].revents == 0) continue;
      auto report = jail_.next_report();
      if (!report) return Attended{};
      if (report->message.kind == Report::Kind::terminal && !report->fds.empty()) {
        terminal_.connect(std::move(report->fds[0]));
      } else if (report->message.kind == Report::Kind::stopped) {
        on_command_stopped(report->message.value);
      } else {
        return Attended{
            report->message,  interrupted_by_key_ || terminal_.just_typed(VINTR), stopped_by_, {}, {},
            was_asked_to_end_};
      }
    }
  }

 private:
  void serve_desk() {
    desk_.serve();
    const bool is_waiting = desk_.is_waiting();
    if (std::exchange(was_waiting_, is_waiting) != is_waiting) jail_.set_tool_clock_running(!is_waiting);
  }

  void on_signal(const signalfd_siginfo& info) {
    const auto signal = static_cast<int>(info.ssi_signo);
    if (signal == SIGPIPE || signal == SIGTTIN || signal == SIGTTOU) return;  // About this process's own I/O.
    if (asks_to_end(signal)) desk_.dismiss(kInterrupted);
    was_asked_to_end_ = was_asked_to_end_ || asks_to_end(signal);
    if (signal == stop_signal() || (signal == SIGTERM && stops_on_term_)) {
      if (std::exchange(stopped_by_, signal) == 0) jail_.expire();
      return;
    }
    if (signal == SIGWINCH) return terminal_.copy_size();
    if (signal == SIGCONT && !terminal_.is_in_foreground()) terminal_.forget_modes();
    if (signal == SIGTSTP) asked_to_suspend_ = true;
    if (signal == SIGINT && info.ssi_code == SI_KERNEL) interrupted_by_key_ = true;
    jail_.signal_command(signal);
  }

  void on_command_stopped(int signal) {
    if (Terminal::is_screen_held()) desk_.put_prompt_aside();
    const bool reached_for_terminal = (signal == SIGTTIN || signal == SIGTTOU) && !terminal_.wants_keyboard();
    if (reached_for_terminal) {
      if (!terminal_.is_in_foreground()) suffer(signal, getpid());
      terminal_.want_keyboard();
      jail_.give_terminal();
    } else if (std::exchange(asked_to_suspend_, false) || terminal_.has_keyboard()) {
      // In raw mode Ctrl-Z reached the jail alone, so the rest of this job is told here. A jail that stops
      // itself gets no such hold on other processes.
      const pid_t target = terminal_.has_keyboard() && terminal_.just_typed(VSUSP) ? 0 : getpid();
      terminal_.drain();
      terminal_.release();
      suffer(SIGTSTP, target);
    } else {
      return;
    }
    terminal_.take_if_possible();
    jail_.signal_command(SIGCONT);
  }

  const sandbox::Jail& jail_;
  Terminal& terminal_;
  approvals::Desk& desk_;
  bool stops_on_term_;
  bool was_waiting_ = false;
  bool asked_to_suspend_ = false;
  bool interrupted_by_key_ = false;
  int stopped_by_ = 0;
  bool was_asked_to_end_ = false;
};

}  // namespace

Result<Fd> take_signals() {
  return watch_signals({SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGCONT,
                        SIGWINCH, SIGPIPE, SIGTTIN, SIGTTOU, stop_signal()});
}

void release_signals(const Fd& signals) {
  while (next_signal(signals)) {
  }
  const sigset_t set = signal_set({SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP});
  sigprocmask(SIG_UNBLOCK, &set, nullptr);
}

Attended attend(const sandbox::Jail& jail, const Fd& signals, Terminal& terminal, approvals::Desk& desk,
                bool stops_on_term) {
  const auto attended = Attendant(jail, terminal, desk, stops_on_term).attend(signals);
  return attended ? *attended : Attended{.failure = attended.error().message};
}

void await_answers(const Fd& signals, Terminal& terminal, approvals::Desk& desk) {
  for (desk.serve(); desk.is_waiting(); desk.serve()) await_news(signals, terminal, desk, Fd());
}

int attend_to_work(const Fd& signals, Terminal& terminal, approvals::Desk& desk,
                   const std::function<void(const Fd& interrupted)>& work) {
  const Fd interrupted(eventfd(0, EFD_CLOEXEC));
  const Fd finished(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  std::atomic<bool> is_done = false;
  std::thread worker = quiet_thread([&] {
    work(interrupted);
    is_done = true;
    eventfd_write(finished.get(), 1);
  });
  int ending_signal = 0;
  for (desk.serve(); !is_done; desk.serve()) {
    const int signal = await_news(signals, terminal, desk, finished);
    if (signal == 0) continue;
    ending_signal = signal == stop_signal() ? SIGTERM : signal;
    eventfd_write(interrupted.get(), 1);
  }
  worker.join();
  return ending_signal;
}

void pass_interrupt_to_shell() {
  // A session's leader has no shell above it, and its parent expects the exit status.
  if (getsid(0) != getpid()) suffer(SIGINT, 0);
}

}  // namespace licol
