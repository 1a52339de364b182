#include "supervisor/daemon/keeper.h"

#include <csignal>

#include "sandbox/cgroup/cgroup.h"
#include "sandbox/namespaces.h"
#include "supervisor/daemon/protocol.h"

namespace licol::daemon {
namespace {

using sandbox::Cgroup;
using sandbox::CgroupHome;
using sandbox::Controller;

Result<Received<Request>> expect(const Channel& supervisor, Request::Kind kind, std::size_t fds) {
  Received<Request> request = TRY(supervisor.receive<Request>());
  if (request.message.kind != kind || request.fds.size() != fds)
    return fail_with(EPROTO, "serve the supervisor");
  return request;
}

Result<Child> start_jail(const Channel& supervisor, const Fd& init_program) {
  Received<Request> request = TRY(expect(supervisor, Request::Kind::start_jail, 1));
  return sandbox::spawn_init(init_program, Channel(std::move(request.fds[0])));
}

Result<> apply_limit(Cgroup& cgroup, const std::optional<CgroupHome>& home, Controller controller,
                     std::uint64_t value) {
  if (!home) return fail("cgroups are waived");
  const sandbox::CgroupPlace place = TRY(home->place_of(controller));
  return cgroup.limit(place, controller, value);
}

Result<> serve_until_end(const Channel& supervisor, const Child& init, const std::optional<CgroupHome>& home,
                         Cgroup& cgroup) {
  const Received<Request> request = TRY(expect(supervisor, Request::Kind::limit_jail, 0));
  Prepared prepared;
  for (const Controller controller : sandbox::kControllers) {
    const std::uint64_t value = request.message.limits[controller];
    if (value == 0) continue;
    const auto limited = apply_limit(cgroup, home, controller, value);
    if (!limited) prepared.unlimited[controller] = MessageText(limited.error().message);
  }
  const std::vector<Fd> doors = TRY(cgroup.admit(init.pid));
  TRY(supervisor.send(prepared, numbers_of(doors)));

  // While the jail is being built, so that this costs the start nothing.
  for (const Controller controller : sandbox::kControllers) {
    if (home && home->place_of(controller)) sandbox::remove_stale_cgroups(*home->place_of(controller));
  }
  TRY(expect(supervisor, Request::Kind::end_jail, 0));
  return {};
}

Result<Ended> keep(const Channel& supervisor, const Fd& init_program, const std::optional<CgroupHome>& home) {
  const Child init = TRY(start_jail(supervisor, init_program));
  Cgroup cgroup;
  const Result<> served = serve_until_end(supervisor, init, home, cgroup);
  // The kernel lets init be reaped only after every other process in its namespace.
  send_signal(init.handle, SIGKILL);
  TRY(wait_for(init));
  TRY(served);
  return Ended{cgroup.usage()};
}

}  // namespace

Result<> keep_jail(const Channel& supervisor, const Fd& init_program,
                   const std::optional<CgroupHome>& cgroups) {
  const auto ended = keep(supervisor, init_program, cgroups);
  if (ended) return supervisor.send(*ended);
  return supervisor.send(Prepared{.failure = MessageText(ended.error().message)});
}

}  // namespace licol::daemon
