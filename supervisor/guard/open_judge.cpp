#include "supervisor/guard/open_judge.h"

#include <fcntl.h>
#include <poll.h>

#include "sandbox/broker/explain.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "sandbox/os/thread.h"
#include "supervisor/host/lineage.h"

namespace licol::guard {
namespace {

using daemon::Verdict;

// Counted in pings and not by the clock, which also runs while the user has suspended licol.
constexpr int kPingMs = 1000;
constexpr int kMostMissedPings = 5;

// A younger file may be an editor's draft, about to take a secret's name.
constexpr std::int64_t kYoungestRemembered = 1'000'000'000;

// With another name it may be a secret there.
bool is_settled_and_single(const Status& status) {
  return status.links == 1 && wall_clock_now() - status.changed > kYoungestRemembered;
}

}  // namespace

Result<> OpenJudge::start(const OnFailure& abort) {
  return thread_.start([this] { return serve(); },
                       [this, abort](const Error& error) {
                         abort(error);
                         keeper_.kill_relay();
                       });
}

Result<> OpenJudge::serve() {
  const Channel& relay = keeper_.judge();
  for (int missed = 0; missed <= kMostMissedPings;) {
    std::array<pollfd, 2> sources{{{relay.fd(), POLLIN, 0}, {thread_.stop_fd(), POLLIN, 0}}};
    TRY(sys(TEMP_FAILURE_RETRY(poll(sources.data(), sources.size(), kPingMs)), "wait for the open guard"));
    if (sources[0].revents != 0) {
      const auto opening = relay.receive<daemon::Opening>();
      if (failed_with(opening, EPIPE)) return fail("the open guard was killed");
      if (!opening) return fail("the open guard failed ({})", opening.error().message);
      if (!opening->fds.empty() && !judge(opening->fds.front(), opening->message.process))
        return fail("the open guard was killed");
      missed = 0;
    } else if (sources[1].revents != 0) {
      return {};
    } else {
      ++missed;
      std::ignore = relay.send(Verdict::ping);
    }
  }
  return fail("the open guard has stalled");
}

Result<> OpenJudge::judge(const Fd& file, pid_t process) {
  if (!rules_.gate.pass()) return keeper_.judge().send(Verdict::deny);
  std::unique_lock lock(mutex_);
  const std::string path = read_link(AT_FDCWD, proc_path(file.get())).value_or("");
  const Status status = examine(file.get()).value_or(Status{});
  std::optional<Ruling> ruling = ruling_on(path, status);
  if (!ruling && rules_.substitutes.has_login(former_path(path), file))
    ruling = Ruling{"the host has just put a login into it, so try again", {}, policy::Guard::secret};
  if (ruling) {
    lock.unlock();
    report(former_path(path), *ruling, process);  // While the process is still there to hear it.
    return keeper_.judge().send(Verdict::deny);
  }
  const bool remembers = is_watched_ && is_settled_and_single(status);
  has_remembered_ = has_remembered_ || remembers;
  return keeper_.judge().send(remembers ? Verdict::remember : Verdict::allow);
}

std::optional<Ruling> OpenJudge::ruling_on(const std::string& spelled, const Status& status) const {
  const std::string former = former_path(spelled);
  if (!rules_.plan.is_guarded(former) && !rules_.plan.is_guarded(spelled))
    return Ruling{"it has left the granted folders, or its path is too long"};
  return rules_.decide({FileOperation::read, spelled, status});
}

bool OpenJudge::hides(const std::string& path, const Status& status) const {
  // A deleted file that has left its tree no longer shows what it was called.
  if (!rules_.plan.is_guarded(former_path(path))) return former_path(path) != path;
  return !rules_.gate.pass() || ruling_on(path, status);
}

void OpenJudge::report(const std::string& path, const Ruling& ruling, pid_t process) {
  const bool explains = explanations_.allows(process, path);
  // A repeat is only counted, and looking the process up would be most of its cost.
  const bool is_first = reported_.size() < journal::kMostRefusals && reported_.insert(path).second;
  const Fd held = explains ? hold_process(process) : Fd();
  const std::optional<JailedProcess> jailed = explains || is_first ? describe_jailed(process) : std::nullopt;
  journal::Decision refusal = rules_.describe(Action::read, path, ruling);
  refusal.process = jailed;
  refusal.actor = roster_.actor_of(process);
  decisions_.refused(refusal);
  // If it was killed, its number may be that of one of the host's by now.
  if (explains && jailed && !refusal.actor.owns_screen)
    sandbox::explain_to(held, decisions_.explanation_of(refusal));
}

void OpenJudge::set_watched(bool is_watched) {
  {
    const std::scoped_lock lock(mutex_);
    is_watched_ = is_watched;
  }
  if (!is_watched) forget();
}

void OpenJudge::forget() {
  const std::scoped_lock lock(mutex_);
  // If the relay has gone, the judge's own thread finds out.
  if (std::exchange(has_remembered_, false)) std::ignore = keeper_.judge().send(Verdict::forget);
}

}  // namespace licol::guard
