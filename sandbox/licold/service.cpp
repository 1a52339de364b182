#include "sandbox/licold/service.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <chrono>
#include <list>

#include "sandbox/launcher/refusal.h"
#include "sandbox/licold/worker.h"
#include "sandbox/os/files.h"
#include "sandbox/os/process.h"
#include "sandbox/os/signals.h"
#include "sandbox/os/sockets.h"
#include "sandbox/os/status.h"
#include "sandbox/os/text.h"
#include "sandbox/seccomp/filter.h"

namespace licol::service {
namespace {

constexpr int kFirstActivatedFd = 3;
constexpr int kSweepMs = 1000;

Result<Fd> take_listener(const std::string& path) {
  const char* activated = std::getenv("LISTEN_PID");
  if (activated != nullptr && parse_number<pid_t>(activated) == getpid()) {
    Fd given(kFirstActivatedFd);
    if (socket_option(given, SO_TYPE) != SOCK_SEQPACKET)
      return fail("the socket's unit needs ListenSequentialPacket=");
    TRY(sys(fcntl(given.get(), F_SETFD, FD_CLOEXEC), "take systemd's socket"));
    return given;
  }
  if (connect_local(path, SOCK_SEQPACKET | SOCK_NONBLOCK))
    return fail("a service is listening on {} already", path);
  struct stat left {};
  if (lstat(path.c_str(), &left) == 0 && S_ISSOCK(left.st_mode)) unlink(path.c_str());
  Fd listener = TRY(Fd::adopt(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "make a socket"));
  const sockaddr_un address = TRY(local_address(path));
  const mode_t mask = umask(0111);
  const int bound = bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  umask(mask);
  TRY(sys(bound, "listen on {}", path));
  TRY(sys(listen(listener.get(), SOMAXCONN), "listen on {}", path));
  return listener;
}

// A user can take any of 65,536 such ids, and each would get bounds of its own. Lines are OWNER:FIRST:COUNT.
bool is_subordinate(uid_t user) {
  const std::string ranges = read_file(AT_FDCWD, "/etc/subuid").value_or("");
  return std::ranges::any_of(split(ranges, "\n"), [&](std::string_view line) {
    const std::vector<std::string_view> fields = split(line, ":");
    const auto first = fields.size() == 3 ? parse_number<std::uint64_t>(fields[1]) : std::nullopt;
    return first && user >= *first && user - *first < parse_number<std::uint64_t>(fields[2]).value_or(0);
  });
}

class Service {
 public:
  Service(const Options& options, Fd listener, Fd signals, std::pair<Channel, Channel> audit, Shared shared)
      : options_(options),
        listener_(std::move(listener)),
        signals_(std::move(signals)),
        to_sender_(std::move(audit.first)),
        senders_end_(std::move(audit.second)),
        shared_(std::move(shared)) {}

  Result<> run() {
    start_sender();  // It may have records left from before, and exits at once if not.
    for (bool stops = false; !stops;) {
      std::array<pollfd, 3> sources{{{signals_.get(), POLLIN, 0},
                                     {listener_.get(), POLLIN, 0},
                                     {sender_ == 0 ? senders_end_.fd() : -1, POLLIN, 0}}};
      const bool has_leftovers = std::ranges::count(runs_, false, &Run::has_worker) > 0;
      const long ready =
          TRY(sys(TEMP_FAILURE_RETRY(poll(sources.data(), sources.size(), has_leftovers ? kSweepMs : -1)),
                  "wait for callers"));
      while (const auto signal = next_signal(signals_)) stops = stops || signal->ssi_signo != SIGCHLD;
      if (ready == 0 || sources[0].revents != 0) sweep();
      if (sources[1].revents != 0) accept_caller();
      if (sources[2].revents != 0) start_sender();
    }
    return {};
  }

  // Each init dies with its worker, and each relay holds its group until then.
  void end_runs() {
    for (const Run& run : runs_) {
      if (run.has_worker) kill(run.worker, SIGKILL);
    }
    if (sender_ != 0) kill(sender_, SIGKILL);
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
    for (sweep(); (!runs_.empty() || sender_ != 0) && std::chrono::steady_clock::now() < deadline; sweep()) {
      is_ready(signals_.get(), 10);
      std::ignore = next_signal(signals_);
    }
  }

 private:
  // It counts against its user until no process is left in its cgroup.
  struct Run {
    uid_t user = 0;
    std::uint64_t number = 0;
    pid_t worker = 0;
    bool has_worker = true;
  };

  [[nodiscard]] std::size_t runs_of(uid_t user) const {
    return static_cast<std::size_t>(std::ranges::count(runs_, user, &Run::user));
  }

  void accept_caller() {
    Channel connection(Fd(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)));
    const auto admitted =
        peer_of(connection.fd()).and_then([&](const ucred& peer) { return admit(connection, peer); });
    if (!admitted) return launcher::refuse_caller(std::move(connection), admitted.error());
    launcher::close_at_once(connection.release());
  }

  Result<> admit(const Channel& connection, const ucred& peer) {
    if (is_subordinate(peer.uid)) return fail("{} is a subordinate id in /etc/subuid, and no user", peer.uid);
    if (runs_of(peer.uid) >= options_.runs)
      return fail("you have {} at once, which is the most that it allows a user",
                  count_of(options_.runs, "run"));
    const pid_t service = getpid();
    const pid_t worker = TRY(sys(fork(), "make a worker"));
    if (worker == 0) {
      listener_.reset();
      signals_.reset();
      std::ignore = senders_end_.release();
      work(connection, {peer, next_number_, service}, std::move(to_sender_), std::move(shared_));
      _exit(0);
    }
    runs_.push_back({peer.uid, next_number_++, worker});
    return {};
  }

  void sweep() {
    for (pid_t ended = 0; (ended = waitpid(-1, nullptr, WNOHANG)) > 0;) {
      if (ended == sender_) sender_ = 0;
      for (Run& run : runs_) run.has_worker = run.has_worker && run.worker != ended;
    }
    for (auto run = runs_.begin(); run != runs_.end();) {
      const bool is_gone = !run->has_worker && shared_.cgroups.remove_run(run->user, run->number);
      if (is_gone && runs_of(run->user) == 1) shared_.cgroups.remove_user(run->user);
      run = is_gone ? runs_.erase(run) : std::next(run);
    }
  }

  // It has our variables and our standard error, and gives up root's rights itself.
  void start_sender() {
    const std::array<std::string, 1> words{"licol-audit"};
    const std::vector<char*> arguments = c_array(words);
    const auto sender = spawn(0, words[0], [&] {
      const int program = fcntl(shared_.audit_program.get(), F_DUPFD_CLOEXEC, kChannelFd + 1);
      if (dup2(senders_end_.fd(), kChannelFd) >= 0)
        execveat(program, "", arguments.data(), environ, AT_EMPTY_PATH);
    });
    if (sender) {
      sender_ = sender->pid;
    } else if (is_ready(senders_end_.fd())) {
      // Otherwise this would be tried without end.
      for (Fd& connection : senders_end_.receive<int>().value_or(Received<int>{}).fds)
        launcher::refuse_caller(Channel(std::move(connection)), sender.error());
    }
  }

  const Options& options_;
  Fd listener_;
  Fd signals_;
  Channel to_sender_;
  Channel senders_end_;  // Connections wait in it while no sender runs.
  Shared shared_;
  std::list<Run> runs_;
  // A cgroup of an earlier service may be left, with a process that cannot be killed.
  std::uint64_t next_number_ = static_cast<std::uint64_t>(wall_clock_now() / 1000);
  pid_t sender_ = 0;
};

}  // namespace

Result<> serve(const Options& options) {
  if (geteuid() != 0) return fail("the service must run as root");
  TRY(fill_closed_streams());
  Fd listener = TRY(take_listener(options.socket));
  Fd signals = TRY(watch_signals({SIGCHLD, SIGINT, SIGTERM}));
  // A relay outlives its worker, and its end frees the run's cgroup.
  TRY(sys(prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), "adopt orphans"));

  const sandbox::CgroupHome home({getpid()});
  Shared shared{.confinement = confinement_of(AT_FDCWD, "/proc/self"),
                .cgroups = UserCgroups(home.places(), options.memory_percent)};
  shared.init_program = TRY(open_helper("licol-init"));
  shared.audit_program = TRY(open_helper("licol-audit"));
  auto audit = TRY(Channel::make_pair());
  TRY(sandbox::load_own_filter(sandbox::ancestor_program()));

  Service service(options, std::move(listener), std::move(signals), std::move(audit), std::move(shared));
  Result<> served = service.run();
  service.end_runs();
  return served;
}

}  // namespace licol::service
