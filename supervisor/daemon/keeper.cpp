#include "supervisor/daemon/keeper.h"

#include <poll.h>
#include <sys/prctl.h>

#include <csignal>

#include "sandbox/cgroup/cgroup.h"
#include "sandbox/namespaces.h"
#include "sandbox/privileges.h"
#include "sandbox/seccomp/filter.h"
#include "supervisor/daemon/open_guard.h"
#include "supervisor/daemon/protocol.h"

namespace licol::daemon {
namespace {

using sandbox::Cgroup;
using sandbox::CgroupHome;
using sandbox::Controller;
using Kind = Request::Kind;

// To remove cgroups from root's.
constexpr std::array<cap_value_t, 1> kCapabilitiesOfARun{CAP_DAC_OVERRIDE};

tl::unexpected<Error> breach() {
  return fail_with(EPROTO, "serve the supervisor");
}

Result<Child> start_jail(const Channel& supervisor, const Fd& init_program) {
  Received<Request> request = TRY(supervisor.receive<Request>());
  if (request.message.kind != Kind::start_jail || request.fds.size() != 1) return breach();
  return sandbox::spawn_init(init_program, Channel(std::move(request.fds[0])));
}

class Keeper {
 public:
  Keeper(const Channel& supervisor, const std::optional<CgroupHome>& home, Role role, Child init)
      : supervisor_(supervisor), home_(home), role_(role), init_(std::move(init)) {}

  Result<Ended> keep() {
    const Result<> served = serve();
    // The kernel lets init be reaped only after every other process in its namespace.
    send_signal(init_.handle, SIGKILL);
    TRY(wait_for(init_));
    TRY(served);
    return Ended{cgroup_.usage()};
  }

 private:
  Result<> serve() {
    Received<Request> request = TRY(next_request());
    if (request.message.kind != Kind::limit_jail || request.fds.size() > (role_ == Role::licold ? 1 : 0))
      return breach();
    TRY(limit(request.message.limits));

    // While the jail is being built, so that this costs the start nothing.
    const bool wants_guard = !request.fds.empty();
    Result<> ready = wants_guard ? start_guard(Channel(std::move(request.fds[0]))) : Result<>{};
    if (ready && role_ == Role::licold) ready = confine(wants_guard);
    for (const Controller controller : sandbox::kControllers) {
      if (home_ && home_->place_of(controller)) sandbox::remove_stale_cgroups(*home_->place_of(controller));
    }

    // Only now is the supervisor listening.
    request = TRY(next_request());
    TRY(ready);
    while (request.message.kind == Kind::guard_mounts && guard_) {
      TRY(guard_->mark(request.fds, init_));
      request = TRY(next_request());
    }
    if (request.message.kind == Kind::seal && request.fds.empty()) {
      TRY(seal());
      request = TRY(next_request());
    }
    if (request.message.kind != Kind::end_jail || !request.fds.empty()) return breach();
    return {};
  }

  Result<Received<Request>> next_request() {
    if (guard_ && is_sealed_) {
      std::array<pollfd, 2> sources{{{supervisor_.fd(), POLLIN, 0}, {guard_->relay().get(), POLLIN, 0}}};
      TRY(sys(TEMP_FAILURE_RETRY(poll(sources.data(), sources.size(), -1)), "wait for the supervisor"));
      if (sources[1].revents != 0) {
        send_signal(init_.handle, SIGKILL);
        await_end(init_.handle);
        guard_.reset();  // The broker may be waiting in an open of its own.
      }
    }
    return supervisor_.receive<Request>();
  }

  Result<> apply_limit(Controller controller, std::uint64_t value) {
    if (!home_) return fail("cgroups are waived");
    const sandbox::CgroupPlace place = TRY(home_->place_of(controller));
    return cgroup_.limit(place, controller, value);
  }

  Result<> limit(const sandbox::Limits& limits) {
    Prepared prepared;
    for (const Controller controller : sandbox::kControllers) {
      if (limits[controller] == 0) continue;
      const auto limited = apply_limit(controller, limits[controller]);
      if (!limited) prepared.unlimited[controller] = MessageText(limited.error().message);
    }
    const std::vector<Fd> doors = TRY(cgroup_.admit(init_.pid));
    return supervisor_.send(prepared, numbers_of(doors));
  }

  Result<> start_guard(const Channel& judge) {
    guard_ = TRY(OpenGuard::start(judge, init_));
    return {};
  }

  // After both children have started, as they would inherit it.
  static Result<> confine(bool has_mounts_to_mark) {
    if (!has_mounts_to_mark) TRY(sandbox::keep_only(kCapabilitiesOfARun));
    TRY(sys(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "forbid new privileges"));
    return sandbox::load_own_filter(sandbox::keeper_program());
  }

  Result<> seal() {
    if (!guard_) return supervisor_.send(Prepared{});
    TRY(guard_->confirm_marks());
    is_sealed_ = true;
    TRY(sandbox::keep_only(kCapabilitiesOfARun));
    return supervisor_.send(Prepared{}, std::array{guard_->relay().get()});
  }

  const Channel& supervisor_;
  const std::optional<CgroupHome>& home_;
  Role role_;
  Child init_;
  Cgroup cgroup_;
  std::optional<OpenGuard> guard_;
  bool is_sealed_ = false;  // Until then nothing runs.
};

}  // namespace

Result<> keep_jail(const Channel& supervisor, const Fd& init_program,
                   const std::optional<CgroupHome>& cgroups, Role role) {
  const auto ended = start_jail(supervisor, init_program).and_then([&](Child init) {
    return Keeper(supervisor, cgroups, role, std::move(init)).keep();
  });
  if (ended) return supervisor.send(*ended);
  return supervisor.send(Prepared{.failure = MessageText(ended.error().message)});
}

}  // namespace licol::daemon
