#include "sandbox/launcher/relay.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <deque>

#include "sandbox/kernel/privileges.h"
#include "sandbox/launcher/protocol.h"
#include "sandbox/seccomp/filter.h"

namespace licol::launcher {
namespace {

// So few that sending never waits for the supervisor.
constexpr std::size_t kMostBeforeJudge = 16;

constexpr std::size_t kMostRemembered = 200'000;  // Each is a mark in the kernel. Past it, all are dropped.

constexpr const char* kRelayName = "guard";  // It has to fit where "licold" was.

class Relay {
 public:
  Relay(const sandbox::Fanotify& group, const Channel& supervisor_link, pid_t supervisor)
      : group_(group), supervisor_link_(supervisor_link), supervisor_(supervisor) {}

  // Returns when the supervisor has gone or broken the protocol. From then on every open waits.
  Result<> serve() {
    TRY(supervisor_link_.send(OpenEvent{}));
    while (true) {
      std::array<pollfd, 2> sources{{{supervisor_link_.fd(), POLLIN, 0}, {group_.fd(), POLLIN, 0}}};
      TRY(sys(TEMP_FAILURE_RETRY(poll(sources.data(), sources.size(), -1)), "wait for opens"));
      if (sources[0].revents != 0) TRY(obey());
      if (sources[1].revents != 0) take_opens();
      for (; sent_ < std::min(held_.size(), kMostBeforeJudge); ++sent_) {
        // The kernel has opened ours for reading without asking whether the user may read it.
        const Fd path =
            TRY(Fd::adopt(open_tree(held_[sent_].file.get(), "", AT_EMPTY_PATH), "name an opened file"));
        TRY(supervisor_link_.send(OpenEvent{held_[sent_].process}, std::array{path.get()}));
      }
    }
  }

 private:
  void take_opens() {
    for (sandbox::HeldOpen& open : group_.take()) {
      // The broker works in the jail's mounts, and has judged the name already.
      if (open.process == supervisor_) {
        group_.answer(open, true);
      } else if (kill(open.process, 0) != 0) {
        // Another user's process has come in by way of /proc, and must not be kept waiting.
        group_.answer(open, false);
      } else {
        held_.push_back(std::move(open));
      }
    }
  }

  Result<> obey() {
    const Received<OpenVerdict> received = TRY(supervisor_link_.receive<OpenVerdict>());
    const OpenVerdict verdict = received.message;
    if (verdict == OpenVerdict::remember_ahead) {
      for (const Fd& file : received.fds) TRY(remember(file));
      return {};
    }
    if (verdict == OpenVerdict::ping) return supervisor_link_.send(OpenEvent{});
    if (verdict == OpenVerdict::forget) return forget();
    if (sent_ == 0 || verdict > OpenVerdict::remember) return fail_with(EPROTO, "serve the supervisor");
    if (verdict == OpenVerdict::remember) TRY(remember(held_.front().file));
    group_.answer(held_.front(), verdict != OpenVerdict::deny);
    held_.pop_front();
    --sent_;
    return {};
  }

  Result<> remember(const Fd& file) {
    if (++remembered_ > kMostRemembered) TRY(forget());
    group_.remember(file);
    return {};
  }

  Result<> forget() {
    remembered_ = 0;
    return group_.forget_all();
  }

  const sandbox::Fanotify& group_;
  const Channel& supervisor_link_;
  pid_t supervisor_;
  std::deque<sandbox::HeldOpen> held_;
  std::size_t sent_ = 0;  // So many of them are with the supervisor.
  std::size_t remembered_ = 0;
};

Result<> close_all_but(std::vector<int> kept) {
  std::ranges::sort(kept);
  unsigned first = kChannelFd;
  for (const int fd : kept) {
    const auto number = static_cast<unsigned>(fd);
    if (first < number) TRY(sys(close_range(first, number - 1, 0), "close the launcher's descriptors"));
    first = number + 1;
  }
  TRY(sys(close_range(first, ~0U, 0), "close the launcher's descriptors"));
  return {};
}

Result<> confine_relay(std::vector<int> kept) {
  // What ends licold, by its name or its process group, must not end both holders of the group at once.
  prctl(PR_SET_NAME, kRelayName, 0, 0, 0);
  std::strncpy(program_invocation_name, kRelayName, std::strlen(program_invocation_name));
  TRY(sys(setsid(), "leave licold's session"));
  sigset_t all;
  sigfillset(&all);
  TRY(sys(sigprocmask(SIG_BLOCK, &all, nullptr), "block signals"));
  raise_descriptor_limit();  // Each open that waits takes one.
  TRY(close_all_but(std::move(kept)));
  TRY(sandbox::make_files_as(geteuid()));
  TRY(sandbox::drop_privileges());
  return sandbox::load_own_filter(sandbox::relay_program());
}

}  // namespace

Result<Fd> start_relay(const sandbox::Fanotify& group, const Channel& supervisor_link, pid_t supervisor,
                       std::span<const Child> inits) {
  const Fd launcher = hold_process(getpid());
  if (!launcher) return fail_with(errno, "hold licold");
  const pid_t child = TRY(sys(fork(), "make a process for the open guard"));
  if (child > 0) {
    Fd relay = hold_process(child);
    if (!relay) return fail_with(errno, "hold the open guard");
    return relay;
  }
  std::vector kept{group.fd(), supervisor_link.fd(), launcher.get()};
  for (const Child& init : inits) kept.push_back(init.handle.get());
  if (!confine_relay(std::move(kept))) _exit(125);
  Relay relay(group, supervisor_link, supervisor);
  std::ignore = relay.serve();
  close(supervisor_link.fd());
  for (const Child& init : inits) await_end(init.handle);
  await_end(launcher);
  _exit(0);
}

}  // namespace licol::launcher
