#include "supervisor/undo/ledger.h"

#include "sandbox/os/text.h"

namespace licol::undo {
namespace {

constexpr int kMostTakings = 2;

thread_local Recorder* current_recorder = nullptr;

Result<> act_with(Recorder& recorder, const Ledger::Act& act) {
  current_recorder = &recorder;
  auto done = act();
  current_recorder = nullptr;
  return done;
}

}  // namespace

Recorder* Ledger::current() {
  return current_recorder;
}

Recorder& Ledger::open(StepNumber step) {
  return open_.try_emplace(step, vault_, Part{step}).first->second;
}

std::vector<StepNumber> Ledger::in_the_way(StepNumber step, std::initializer_list<std::string_view> paths) {
  std::vector<StepNumber> others;
  for (auto& [other, recorder] : open_) {
    const auto has = [&recorder = recorder](std::string_view path) {
      return recorder.has(std::string(path));
    };
    if (other != step && std::ranges::any_of(paths, has)) others.push_back(other);
  }
  return others;
}

Result<> Ledger::change(StepNumber step, std::initializer_list<std::string_view> paths, const Act& act) {
  std::unique_lock turn(turnstile_);
  {
    const std::shared_lock shared(mutex_);
    if (const auto own = open_.find(step); own != open_.end() && in_the_way(step, paths).empty()) {
      turn.unlock();
      return act_with(own->second, act);
    }
  }
  const std::scoped_lock alone(mutex_);
  for (const StepNumber other : in_the_way(step, paths)) {
    if (++takings_[{step, other}] > kMostTakings && in_the_way(other, paths).empty())
      return act_with(open(other), act);
    for (const auto& [held, status] : seal(other)) {
      const auto covers_it = [&held = held](std::string_view path) {
        return !path.empty() && is_within(held, path);
      };
      keep_watching(std::ranges::any_of(paths, covers_it) ? step : other, held, status);
    }
  }
  return act_with(open(step), act);
}

void Ledger::keep_watching(StepNumber step, const std::string& path, const Status& status) {
  if (auto saved = open(step).before_write(path, status, Occasion::unrefusable); !saved)
    report_(step, tl::unexpected(saved.error()));
}

std::vector<std::pair<std::string, Status>> Ledger::seal(StepNumber step) {
  auto part = open_.extract(step);
  if (!part) return {};
  auto held = part.mapped().held_files();
  report_(step, part.mapped().finish(++parts_));
  const std::scoped_lock lock(links_mutex_);
  std::erase_if(linked_by_, [&](const auto& entry) { return entry.second == step; });
  return held;
}

void Ledger::seal_each(const std::vector<StepNumber>& due) {
  for (const StepNumber ended : due) {
    for (const auto& [held, status] : seal(ended)) keep_watching(ended, held, status);
  }
}

void Ledger::seal_step(StepNumber step) {
  const std::scoped_lock turn(turnstile_);
  const std::scoped_lock alone(mutex_);
  // Each open part takes a descriptor.
  std::vector<StepNumber> due{step};
  for (auto& [other, recorder] : open_) {
    if (has_ended(other) && recorder.held_files().empty()) due.push_back(other);
  }
  while (highest_ended_ < step) unended_below_.insert(++highest_ended_);
  unended_below_.erase(step);
  seal_each(due);
  std::erase_if(takings_, [&](const auto& taking) {
    return has_ended(taking.first.first) && !open_.contains(taking.first.first);
  });
}

void Ledger::seal_ended() {
  const std::scoped_lock turn(turnstile_);
  const std::scoped_lock alone(mutex_);
  std::vector<StepNumber> due;
  for (const auto& [step, recorder] : open_) {
    if (has_ended(step)) due.push_back(step);
  }
  seal_each(due);
}

void Ledger::seal_all() {
  const std::scoped_lock alone(mutex_);
  while (!open_.empty()) seal(open_.begin()->first);
}

void Ledger::note_link(StepNumber step, const Status& before) {
  const std::scoped_lock lock(links_mutex_);
  if (before.links <= 1) linked_by_[before.inode] = step;
}

bool Ledger::has_older_names(StepNumber step, const Status& file) {
  if (file.type() != S_IFREG || file.links < 2) return false;
  const std::scoped_lock lock(links_mutex_);
  const auto maker = linked_by_.find(file.inode);
  return maker == linked_by_.end() || maker->second != step;
}

}  // namespace licol::undo
