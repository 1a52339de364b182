// A run, from the start of its command to its end.
#include "supervisor/run/run.h"

#include <sys/eventfd.h>
#include <sys/wait.h>

#include "sandbox/os/text.h"
#include "supervisor/host/diagnostics.h"
#include "supervisor/run/checks.h"
#include "supervisor/run/enforcement.h"
#include "supervisor/run/limits.h"

namespace licol {
namespace {

bool asks_to_end(int signal) {
  return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
}

// Either may be -1, for no limit.
int earlier_timeout(int one, int other) {
  return one < 0 || other < 0 ? std::max(one, other) : std::min(one, other);
}

std::string describe_stand_ins(std::vector<std::string> paths, const std::string& workspace) {
  for (std::string& path : paths) path = is_within(path, workspace) ? relative_to(path, workspace) : path;
  return fmt::format(
      "the jail read stand-ins for the values in {}, so what it built may hold them; files.reveal names the "
      "values that it may know",
      fmt::join(paths, ", "));
}

}  // namespace

Run::Run(RunSpec spec, std::unique_ptr<daemon::KeeperLink> keeper, std::unique_ptr<RunMode> mode,
         RunObserver& observer)
    : spec_(std::move(spec)),
      observer_(observer),
      notify_([&observer](const std::string& line) { observer.on_notice(line); }),
      keeper_(std::move(keeper)),
      mode_(std::move(mode)) {}

Run::~Run() {  // NOLINT(bugprone-exception-escape)
  if (phase_ == Phase::created || phase_ == Phase::over) return;
  abort({"the run was abandoned"});
  std::ignore =
      catching([this] { return Result<RunResult>(wait()).map([](const RunResult& /*result*/) {}); });
}

std::unique_ptr<Calls> Run::calls_in(const Cell& cell, Calls::Of whose) {
  return std::make_unique<Calls>(cell.jail, whose, spec_.policy.limits, *keeper_, *roster_, *usher_, *desk_,
                                 decisions());
}

void Run::abort(const Error& cause) {
  {
    const std::scoped_lock lock(mutex_);
    if (!abort_cause_) abort_cause_ = cause;
  }
  for (const Cell* cell : cells_.all()) send_signal(cell->confinement.init, SIGKILL);
}

void Run::request(Request request) {
  const std::scoped_lock lock(mutex_);
  requests_.push_back(std::move(request));
  eventfd_write(wakeup_.get(), 1);
}

void Run::take_requests() {
  std::unique_lock lock(mutex_);
  if (requests_.empty()) return;
  eventfd_t unused = 0;
  eventfd_read(wakeup_.get(), &unused);
  const std::vector<Request> requests = std::exchange(requests_, {});
  lock.unlock();

  for (const auto& [signal, stop_reason] : requests) {
    if (asks_to_end(signal)) desk_->dismiss("the run was interrupted");
    if (phase_ == Phase::finishing && asks_to_end(signal)) {
      interrupting_signal_ = signal;
      eventfd_write(interrupted_.get(), 1);
    }
    if (phase_ != Phase::command) continue;
    attended_->was_asked_to_end = attended_->was_asked_to_end || asks_to_end(signal);
    if (stop_reason.empty()) {
      cells_.main().jail.signal_command(signal);
    } else if (attended_->stop_reason.empty()) {
      attended_->stop_reason = stop_reason;
      cells_.main().jail.expire();
    }
  }
}

bool Run::poll_once(int fd) {
  std::vector<pollfd> watched;
  const int timeout = earlier_timeout(observer_.add_interests(watched), desk_->patience_ms());
  const std::size_t observers = watched.size();
  watched.insert(watched.end(), {{fd, POLLIN, 0}, {wakeup_.get(), POLLIN, 0}});
  desk_->add_interests(watched);
  const auto polled =
      sys(TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), timeout)), "wait for the jail");
  if (!polled) {
    abort(polled.error());
    desk_->dismiss();
    return true;
  }
  observer_.on_poll(std::span(watched).first(observers));
  take_requests();
  desk_->serve();
  return watched[observers].revents != 0;
}

void Run::follow_command() {
  using Kind = sandbox::Report::Kind;
  const sandbox::Jail& jail = cells_.main().jail;
  for (bool was_waiting = false;;) {
    const bool has_report = poll_once(jail.report_fd());
    const bool is_waiting = desk_->is_waiting();
    if (std::exchange(was_waiting, is_waiting) != is_waiting) jail.set_tool_clock_running(!is_waiting);
    if (!has_report) continue;
    auto report = jail.next_report();
    if (!report) return;
    if (report->message.kind == Kind::terminal && !report->fds.empty()) {
      observer_.on_terminal(std::move(report->fds[0]));
    } else if (report->message.kind == Kind::stopped) {
      observer_.on_command_stopped(report->message.value);
    } else {
      attended_->last_report = report->message;
      return;
    }
  }
}

// The mode ends its tools, and then the checks judge what is left. Both may ask, so they get a thread of
// their own.
void Run::finish_steps() {
  Attended& attended = *attended_;
  const int status = attended.wait_status();
  const bool was_interrupted =
      attended.was_asked_to_end || (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT);
  bool has_own_checks = false;
  const auto finish = [&]() -> Result<> {
    mode_->finish(*this, attended);
    has_own_checks = cells_.checks() != nullptr && attended.has_ended() && !attended.verdict;
    if (has_own_checks && !was_interrupted)
      attended.verdict = run_checks(*this, *cells_.checks(), observer_, interrupted_);
    return {};
  };

  interrupted_.reset(eventfd(0, EFD_CLOEXEC));
  const Fd finished(eventfd(0, EFD_CLOEXEC));
  const auto finish_and_tell = [&] {
    catching(finish).map_error(aborter());
    eventfd_write(finished.get(), 1);
  };
  const auto thread =
      sys(std::min(finished.get(), interrupted_.get()), "prepare the run's end").and_then([&](int /*fd*/) {
        return Thread::start(finish_and_tell, aborter());
      });
  if (!thread) {
    abort(thread.error());
    desk_->close();
    return mode_->finish(*this, attended);
  }
  for (desk_->serve(); !poll_once(finished.get());) {
  }

  if (!has_own_checks) return;
  const std::string note = "the run was interrupted, so it is not verified";
  if (interrupting_signal_ != 0)
    attended.verdict = {RunStatus::unverified, kExitForSignal + interrupting_signal_, {note}};
  if (was_interrupted && status == 0) attended.verdict = {RunStatus::unverified, kExitUnverified, {note}};
}

RunResult Run::wait() {
  if (phase_ == Phase::command) {
    catching([this] {
      follow_command();
      return Result<>{};
    }).map_error(aborter());
    phase_ = Phase::finishing;
    desk_->dismiss();
    observer_.on_command_ended();
    if (cells_.has_steps()) finish_steps();
  }
  return end();
}

RunResult Run::end() {
  const policy::Policy& policy = spec_.policy;
  const bool was_launched = std::exchange(phase_, Phase::over) != Phase::created;
  if (desk_) desk_->close();
  const auto stand_ins_read =
      enforcement_ ? enforcement_->substitutes().read_so_far() : std::vector<std::string>{};
  const auto stand_in_urls =
      enforcement_ ? enforcement_->substitutes().stand_in_urls() : journal::StandInUrls{};
  enforcement_.reset();
  const auto usage = was_launched ? keeper_->end_jail() : sandbox::Usage{};
  for (const Cell* cell : cells_.all()) cell->gateway->finish();
  {
    const std::scoped_lock lock(mutex_);
    if (abort_cause_ && !attended_) attended_ = tl::unexpected(*abort_cause_);
    // With a last report the only jail was gone already, and nothing was left to guard.
    if (abort_cause_ && attended_ && (!attended_->last_report || cells_.has_steps()))
      attended_->failure = abort_cause_->message + ", so the jail was ended";
  }

  RunResult result{conclude(attended_, usage, policy, cells_.main().spec.command, keeper_->is_privileged())};
  journal::Ending& ending = result.ending;
  diagnose("the jails are gone; the run has the status {}", name_of(ending.status));
  if (const auto full = describe_full_folders(policy.limits, cells_)) ending.notes.push_back(*full);
  observer_.on_jails_ended(ending);
  if (!stand_ins_read.empty()) ending.notes.push_back(describe_stand_ins(stand_ins_read, policy.workspace));
  std::ranges::move(mode_->close(), std::back_inserter(ending.notes));
  keeper_.reset();  // It removes the cgroups.
  if (!record_) return result;
  fail_for_refusals(ending, decisions().count_refusals(), policy.ci.fail_on_refusal);
  result.summary = record_->finish(ending, stand_in_urls);
  result.stored = journal().run();
  return result;
}

}  // namespace licol
