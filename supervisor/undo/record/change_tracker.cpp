#include "supervisor/undo/record/change_tracker.h"

#include "sandbox/os/text.h"

namespace licol::undo {
namespace {

constexpr int kMostTakings = 2;
// A few files are read as soon as they are closed. Of a flood, most are gone again before anyone else looks.
constexpr int kMostReadsAtOnce = 32;
constexpr std::chrono::milliseconds kTimeToEarnARead{10};
constexpr int kLookAgainMs = 2;
constexpr int kLookAgainInFloodMs = 20;

}  // namespace

Result<> ChangeTracker::begin() {
  if (undo_state_) return {};

  auto undo_state = TRY(UndoState::open(settings_));
  const std::vector<StoredPart> earlier = TRY(list_parts(undo_state->folder));
  totals_ = {earlier.size(), !earlier.empty()};
  undo_state_ = std::move(undo_state);
  // Without it, what someone else writes would be taken for the run's.
  auto started = thread_.start(
      [this] {
        catch_up();
        return Result<>{};
      },
      settings_.on_failure);
  if (started) return {};
  undo_state_.reset();
  settings_.on_failure(started.error());
  return started;
}

Result<> ChangeTracker::take_over(const std::string& run_folder) {
  const std::string earlier = data_folder_of(run_folder);
  if (earlier != run_folder)
    TRY(sys(rename(earlier.c_str(), join(settings_.run_folder, name_of(earlier)).c_str()), "take over {}",
            earlier));
  const std::scoped_lock alone(mutex_);
  return begin();
}

void ChangeTracker::catch_up() {
  using Clock = std::chrono::steady_clock;
  int allowance = kMostReadsAtOnce;
  bool is_behind = false;
  for (auto last_beat = Clock::now(), last_earned = last_beat;;) {
    // In a flood, closes are taken in batches.
    const int closes = allowance > kMostReadsAtOnce / 2 ? undo_state_->watch.fd() : -1;
    const int pause_ms = is_behind ? kLookAgainMs : static_cast<int>(kHeartbeat.count());
    if (await_either(thread_.stop_fd(), closes, closes < 0 ? kLookAgainInFloodMs : pause_ms).first) return;
    const auto now = Clock::now();
    const auto earned = (now - last_earned) / kTimeToEarnARead;
    last_earned += earned * kTimeToEarnARead;
    allowance = static_cast<int>(std::min<std::int64_t>(allowance + earned, kMostReadsAtOnce));
    const bool beats = now - last_beat >= kHeartbeat / 2;
    if (beats) last_beat = now;
    const std::shared_lock shared(mutex_);
    const std::vector<Inode> closed = undo_state_->watch.take_closed();
    is_behind = false;
    for (auto& [step, recorder] : open_) {
      is_behind = recorder.catch_up(closed, allowance) || is_behind;
      if (beats) recorder.beat();
    }
    if (!closed.empty() && allowance > 0) --allowance;
  }
}

Recorder& ChangeTracker::open(StepNumber step) {
  return open_.try_emplace(step, *undo_state_, Part{step}).first->second;
}

std::vector<StepNumber> ChangeTracker::in_the_way(StepNumber step,
                                                  std::initializer_list<std::string_view> paths) {
  std::vector<StepNumber> others;
  for (auto& [other, recorder] : open_) {
    const auto has = [&recorder = recorder](std::string_view path) {
      return recorder.has(std::string(path));
    };
    if (other != step && std::ranges::any_of(paths, has)) others.push_back(other);
  }
  return others;
}

Result<> ChangeTracker::change(StepNumber step, std::initializer_list<std::string_view> paths,
                               const RecordedAct& act) {
  std::unique_lock turn(turnstile_);
  {
    const std::shared_lock shared(mutex_);
    if (const auto own = open_.find(step); own != open_.end() && in_the_way(step, paths).empty()) {
      turn.unlock();
      return act(own->second);
    }
  }
  const std::scoped_lock alone(mutex_);
  TRY(begin());
  for (const StepNumber other : in_the_way(step, paths)) {
    if (++takings_[{step, other}] > kMostTakings && in_the_way(other, paths).empty()) return act(open(other));
    for (Held& held : seal(other)) {
      const bool is_taken = std::ranges::any_of(paths, [&](std::string_view path) {
        return !path.empty() && is_within(undo_state_->workspace.absolute(held.path), path);
      });
      keep_watching(is_taken ? step : other, std::move(held));
    }
  }
  return act(open(step));
}

void ChangeTracker::keep_watching(StepNumber step, Held held) {
  if (auto noted = open(step).keep_watching(std::move(held)); !noted)
    report_(step, tl::unexpected(noted.error()));
}

std::vector<Held> ChangeTracker::seal(StepNumber step, bool is_last) {
  auto part = open_.extract(step);
  std::vector<Held> held;
  if (!part || !part.mapped().has_begun()) return held;
  const auto changes = part.mapped().finish(++totals_.parts, is_last ? nullptr : &held);
  totals_.has_changes = totals_.has_changes || !changes || !changes->empty();
  report_(step, changes);
  const std::scoped_lock lock(links_mutex_);
  std::erase_if(linked_by_, [&](const auto& entry) { return entry.second == step; });
  return held;
}

void ChangeTracker::seal_each(const std::vector<StepNumber>& due) {
  for (const StepNumber ended : due) {
    for (Held& held : seal(ended)) keep_watching(ended, std::move(held));
  }
}

void ChangeTracker::seal_step(StepNumber step) {
  const std::scoped_lock turn(turnstile_);
  const std::scoped_lock alone(mutex_);
  // Each open part takes a descriptor.
  std::vector<StepNumber> due{step};
  for (auto& [other, recorder] : open_) {
    if (has_ended(other) && !recorder.holds_files()) due.push_back(other);
  }
  while (highest_ended_ < step) unended_below_.insert(++highest_ended_);
  unended_below_.erase(step);
  seal_each(due);
  std::erase_if(takings_, [&](const auto& taking) {
    return has_ended(taking.first.first) && !open_.contains(taking.first.first);
  });
}

void ChangeTracker::seal_ended() {
  const std::scoped_lock turn(turnstile_);
  const std::scoped_lock alone(mutex_);
  std::vector<StepNumber> due;
  for (const auto& [step, recorder] : open_) {
    if (has_ended(step)) due.push_back(step);
  }
  seal_each(due);
}

Result<> ChangeTracker::add_part(const std::function<std::vector<PathChange>(UndoState&)>& list) {
  const std::scoped_lock alone(mutex_);
  TRY(begin());
  const std::vector<PathChange> changes = list(*undo_state_);
  TRY(write_part(undo_state_->folder, {0, totals_.parts + 1}, changes));
  ++totals_.parts;
  totals_.has_changes = true;
  report_(0, changes);
  return {};
}

ChangeTracker::Totals ChangeTracker::finish() {
  thread_.stop();
  const std::scoped_lock alone(mutex_);
  while (!open_.empty()) seal(open_.begin()->first, true);
  if (undo_state_) totals_.has_unwatched_files = undo_state_->watch.has_failed();
  return totals_;
}

void ChangeTracker::close() {
  thread_.stop();
  const std::scoped_lock alone(mutex_);
  open_.clear();
  if (undo_state_ && totals_.has_changes) undo_state_->store.flush();
  undo_state_.reset();
}

void ChangeTracker::note_link(StepNumber step, const Status& before) {
  const std::scoped_lock lock(links_mutex_);
  if (before.links <= 1) linked_by_[before.inode] = step;
}

bool ChangeTracker::has_older_names(StepNumber step, const Status& file) {
  if (file.type() != S_IFREG || file.links < 2) return false;
  const std::scoped_lock lock(links_mutex_);
  const auto maker = linked_by_.find(file.inode);
  return maker == linked_by_.end() || maker->second != step;
}

}  // namespace licol::undo
