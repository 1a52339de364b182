#include "supervisor/guard/open_judge.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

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

constexpr std::string_view kDeleted = " (deleted)";

std::string former_path(const std::string& spelled) {
  return spelled.ends_with(kDeleted) ? spelled.substr(0, spelled.size() - kDeleted.size()) : spelled;
}

// With another name it may be a secret there.
bool is_settled_and_single(const Status& status) {
  return status.links == 1 && wall_clock_now() - status.changed > kYoungestRemembered;
}

}  // namespace

OpenJudge::OpenJudge(Trees trees, const daemon::KeeperLink& keeper, journal::Record& record,
                     std::function<void(const Error&)> abort, Fd stop)
    : trees_(trees), keeper_(keeper), record_(record), stop_(std::move(stop)) {
  thread_ = quiet_thread([this, abort = std::move(abort)] {
    const auto served = serve();
    if (served) return;
    abort(served.error());
    keeper_.kill_relay();
  });
}

OpenJudge::~OpenJudge() {
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

Result<> OpenJudge::serve() {
  const Channel& relay = keeper_.judge();
  for (int missed = 0; missed <= kMostMissedPings;) {
    std::array<pollfd, 2> sources{{{relay.fd(), POLLIN, 0}, {stop_.get(), POLLIN, 0}}};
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
  if (!trees_.gate.pass()) return keeper_.judge().send(Verdict::deny);
  std::unique_lock lock(mutex_);
  const std::string path = read_link(AT_FDCWD, proc_path(file.get())).value_or("");
  const Status status = examine(file.get()).value_or(Status{});
  std::optional<Ruling> ruling = ruling_on(path, status);
  if (!ruling && trees_.substitutes.has_login(former_path(path), file))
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

// A live file may have such an ending too, so both readings must pass.
std::optional<Ruling> OpenJudge::ruling_on(const std::string& spelled, const Status& status) const {
  const std::string former = former_path(spelled);
  if (!trees_.plan.is_guarded(former) && !trees_.plan.is_guarded(spelled))
    return Ruling{"it has left the granted folders, or its path is too long"};
  // The real file, whose substitute the host has just knocked off.
  if (trees_.substitutes.has(former))
    return Ruling{"the host has just replaced it, so try again", {}, policy::Guard::secret};
  const SecretFiles& files = trees_.secret_files;
  if (files.is_excused(spelled, status)) return std::nullopt;
  if (auto ruling = trees_.names.judge_secret(spelled)) return ruling;
  if (auto ruling = files.judge_inode(status)) return ruling;
  return former == spelled ? std::nullopt : files.judge_deleted(former);
}

bool OpenJudge::hides(const std::string& path, const Status& status) const {
  // A deleted file that has left its tree no longer shows what it was called.
  if (!trees_.plan.is_guarded(former_path(path))) return path.ends_with(kDeleted);
  return !trees_.gate.pass() || ruling_on(path, status);
}

void OpenJudge::report(const std::string& path, const Ruling& ruling, pid_t process) {
  const bool explains = explanations_.allows(process, path);
  // A repeat is only counted, and looking the process up would be most of its cost.
  const bool is_first = reported_.size() < journal::kMostRefusals && reported_.insert(path).second;
  const Fd held = explains ? hold_process(process) : Fd();
  const std::optional<JailedProcess> jailed = explains || is_first ? describe_jailed(process) : std::nullopt;
  const journal::Decision refusal{.action = "read",
                                  .target = path,
                                  .rule = ruling.rule,
                                  .origin = ruling.origin,
                                  .reason = ruling.guard == policy::Guard::secret ? "secret" : "nameless",
                                  .process = jailed,
                                  .actor = record_.actor_of(process)};
  record_.refused(refusal);
  // If it was killed, its number may be that of one of the host's by now.
  if (explains && jailed && !refusal.actor.owns_screen)
    sandbox::explain_to(held, record_.explanation_of(refusal));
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
