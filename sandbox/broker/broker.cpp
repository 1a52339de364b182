#include "sandbox/broker/broker.h"

#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "sandbox/os/signals.h"
#include "sandbox/seccomp/filter.h"

namespace licol::sandbox {
namespace {

using namespace std::chrono_literals;

constexpr int kWakeSignal = SIGURG;
constexpr unsigned kMostReceivers = 16;
constexpr std::size_t kMostIdleCallers = 24;  // Each holds three descriptors.
constexpr auto kTimeout = 5ms;  // How long a parked call rests. A slow one holds up the next for twice that.

// Handing a descriptor over wakes the caller and then us, each on whichever CPU is idle, and waking one
// takes longer than all the rest of a call. So both stay on this one meanwhile. The caller is asleep and
// cannot tell.
class SameCpu {
 public:
  explicit SameCpu(pid_t caller) : caller_(caller) {
    const int cpu = sched_getcpu();
    if (cpu < 0 || sched_getaffinity(caller, sizeof callers_, &callers_) != 0) return;
    const bool knows_own = sched_getaffinity(0, sizeof own_, &own_) == 0;
    cpu_set_t here{};
    CPU_SET(static_cast<std::size_t>(cpu), &here);
    is_held_ = knows_own && sched_setaffinity(caller, sizeof here, &here) == 0;
    if (is_held_) sched_setaffinity(0, sizeof here, &here);
  }
  SameCpu(const SameCpu&) = delete;
  SameCpu& operator=(const SameCpu&) = delete;
  ~SameCpu() {
    if (!is_held_) return;
    sched_setaffinity(caller_, sizeof callers_, &callers_);
    sched_setaffinity(0, sizeof own_, &own_);
  }

 private:
  cpu_set_t own_{};
  pid_t caller_;
  cpu_set_t callers_{};
  bool is_held_ = false;
};

}  // namespace

Result<std::unique_ptr<Broker>> Broker::start(Jail& jail, const JailRoot& root, const View& view,
                                              WriteHandler& write_handler, ExecHandler& exec_handler,
                                              const NamespaceHelper& ns_helper,
                                              SharedBrokerState& shared_state, OnFailure on_failure) {
  struct sigaction interrupt {};
  interrupt.sa_handler = [](int) {};
  TRY(sys(sigaction(kWakeSignal, &interrupt, nullptr), "prepare the broker"));
  Zones zones = TRY(Zones::inspect(root, view));
  auto broker = std::make_unique<Broker>(root, std::move(zones), view.writes_natively, write_handler,
                                         exec_handler, ns_helper, shared_state, std::move(on_failure));
  ++broker->receivers_;
  TRY(broker->add_worker(&Broker::receive_calls));
  broker->listener_ = TRY(jail.await_listener());
  wake_on_same_cpu(broker->listener_);
  {
    const std::scoped_lock lock(broker->mutex_);
    broker->is_receiving_ = false;
  }
  broker->wake_worker_.notify_one();
  return broker;
}

Broker::~Broker() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_worker_.notify_all();
  wake_retrier_.notify_all();
  for (Worker& worker : workers_) {
    // Older kernels leave a receiver waiting after the last caller has gone.
    for (; !worker.ended; std::this_thread::sleep_for(20us))
      pthread_kill(worker.thread.handle(), kWakeSignal);
    worker.thread.join();
  }
}

Result<> Broker::add_worker(void (Broker::*work)()) {
  if (stopping_) return {};
  std::list<Worker> added(1);  // It is listed only once its thread exists.
  Worker& worker = added.front();
  const auto fail_worker = [this, &worker](const Error& error) {
    on_failure_(error);
    worker.ended = true;
  };
  const auto run_worker = [this, work, &worker, fail_worker] {
    const sigset_t wake = signal_set({kWakeSignal});
    pthread_sigmask(SIG_UNBLOCK, &wake, nullptr);
    // With a shared umask, files would get one another's modes.
    if (const auto own = sys(unshare(CLONE_FS), "give the broker its own umask"); !own)
      return fail_worker(own.error());
    (this->*work)();
    worker.ended = true;
  };
  worker.thread = TRY(Thread::start(run_worker, fail_worker));
  workers_.splice(workers_.end(), added);
  return {};
}

// The kernel wakes every thread that receives, so only one does. A lone caller is then served by one thread,
// and others join in when calls queue up or one takes long.
bool Broker::wait_for_turn_to_receive() {
  std::unique_lock lock(mutex_);
  ++waiting_;
  for (std::uint64_t seen = 0; is_receiving_ && !stopping_;) {
    if (std::exchange(seen, calls_) == calls_ || alert_ > 0) {
      wake_worker_.wait(lock);
    } else {
      ++alert_;
      // While calls follow one another, none of them is slow.
      while (wake_worker_.wait_for(lock, kTimeout) == std::cv_status::timeout && !stopping_ &&
             std::exchange(seen, calls_) != calls_) {
      }
      --alert_;
    }
  }
  --waiting_;
  is_receiving_ = true;
  return !stopping_;
}

void Broker::pass_turn_on(std::uint32_t caller) {
  pollfd queue{listener_.get(), POLLIN, 0};
  const bool has_queue = std::exchange(last_caller_, caller) != caller && poll(&queue, 1, 0) == 1 &&
                         (queue.revents & POLLIN) != 0;
  const std::scoped_lock lock(mutex_);
  is_receiving_ = false;
  // The first call is init's check, and often the last.
  if (++calls_ == 1 || (!has_queue && alert_ > 0)) return;
  // More than there are cores, since a call may wait for the disk.
  static const unsigned most = std::clamp(2 * std::thread::hardware_concurrency(), 2U, kMostReceivers);
  if (waiting_ > 0) {
    wake_worker_.notify_one();
  } else if (receivers_ < most) {
    // If no further thread can start, those that there are go on.
    receivers_ = add_worker(&Broker::receive_calls) ? receivers_ + 1 : most;
  }
}

// Opening a caller's handles takes longer than most calls, so they are kept for its next one.
std::list<Caller> Broker::take_caller(pid_t thread) {
  const std::scoped_lock lock(mutex_);
  auto known = std::ranges::find(idle_callers_, thread, &Caller::thread);
  if (known == idle_callers_.end() && idle_callers_.size() >= kMostIdleCallers) --known;
  std::list<Caller> taken;
  if (known == idle_callers_.end()) {
    taken.emplace_back(listener_);
  } else {
    taken.splice(taken.end(), idle_callers_, known);
  }
  return taken;
}

void Broker::receive_calls() {
  KnownPrograms programs;
  while (wait_for_turn_to_receive()) {
    seccomp_notif notification{};
    if (ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_RECV, &notification) != 0) {
      pollfd state{listener_.get(), 0, 0};
      if (poll(&state, 1, 0) == 1) return;  // No caller is left.
      const std::scoped_lock lock(mutex_);
      is_receiving_ = false;
      continue;
    }
    pass_turn_on(notification.pid);
    std::list<Caller> caller = take_caller(static_cast<pid_t>(notification.pid));
    std::optional<Result<Reply>> reply = serve(caller.front(), programs, notification);
    std::unique_lock lock(mutex_);
    idle_callers_.splice(idle_callers_.begin(), caller);  // Before it can call again.
    if (reply) {
      lock.unlock();
      send(notification, std::move(*reply));
      continue;
    }
    parked_.push_back(notification);
    if (!std::exchange(has_retrier_, true))
      std::ignore = add_worker(&Broker::retry_parked_calls).map_error(on_failure_);
    wake_retrier_.notify_one();
  }
}

void Broker::retry_parked_calls() {
  Caller caller(listener_);
  KnownPrograms programs;
  std::unique_lock lock(mutex_);
  while (true) {
    wake_retrier_.wait(lock, [&] { return stopping_ || !parked_.empty(); });
    if (stopping_) return;
    std::vector<seccomp_notif> calls = std::exchange(parked_, {});
    lock.unlock();
    std::erase_if(calls, [&](const seccomp_notif& call) {
      std::optional<Result<Reply>> reply = serve(caller, programs, call);
      // A caller that waits for us takes only fatal signals.
      if (const int code = reply ? 0 : caller.interruption(decode(call.data).operation == Operation::execute))
        reply = answer(code);
      if (reply) send(call, std::move(*reply));
      return reply.has_value();
    });
    if (!calls.empty()) std::this_thread::sleep_for(kTimeout);
    lock.lock();
    parked_.insert(parked_.end(), calls.begin(), calls.end());
  }
}

std::optional<Result<Reply>> Broker::serve(Caller& caller, KnownPrograms& programs,
                                           const seccomp_notif& notification) {
  caller.begin(notification);
  const Syscall call = decode(notification.data);
  Result<Reply> reply = SyscallHandler(state_, caller, programs, call, false).take();
  if (reply && reply->kind == Reply::Kind::exclusive)
    reply = SyscallHandler(state_, caller, programs, call, true).take();
  if (reply && reply->kind == Reply::Kind::later) return std::nullopt;
  return reply;
}

void Broker::send(const seccomp_notif& notification, Result<Reply> reply) const {
  seccomp_notif_resp response{.id = notification.id};
  if (!reply) {
    response.error = reply.error().code != 0 ? -reply.error().code : -EIO;
  } else if (reply->kind == Reply::Kind::proceed) {
    response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  } else if (reply->kind == Reply::Kind::descriptor) {
    const bool is_fixed = reply->value >= 0;
    const seccomp_notif_addfd added{.id = notification.id,
                                    .flags = is_fixed ? static_cast<__u32>(SECCOMP_ADDFD_FLAG_SETFD) : 0,
                                    .srcfd = static_cast<__u32>(reply->file.get()),
                                    .newfd = is_fixed ? static_cast<__u32>(reply->value) : 0,
                                    .newfd_flags = reply->close_on_exec ? __u32{O_CLOEXEC} : 0};
    const SameCpu together(static_cast<pid_t>(notification.pid));
    const int number = ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_ADDFD, &added);
    response.val = std::max(number, 0);
    response.error = number < 0 ? -errno : 0;
    reply->file.reset();  // Before the caller goes on, or running the file would find it busy.
  } else {
    response.val = reply->value;
  }
  // It fails only if the caller was killed.
  TEMP_FAILURE_RETRY(ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_SEND, &response));
}

}  // namespace licol::sandbox
