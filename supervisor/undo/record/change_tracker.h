// Keeps each step's changes apart, also while steps overlap. It costs nothing until the first change.
//
// A step has at most one recorder open, and no two open ones have a path in common. Before a step takes a
// path that another has, that one's part is sealed. Each turn costs a copy, so two that keep taking turns
// leave the path with whichever has it.
#pragma once

#include <shared_mutex>

#include "sandbox/os/thread.h"
#include "supervisor/undo/record/recorder.h"

namespace licol::undo {

// For many threads. A run without steps has only step 0.
class ChangeTracker {
 public:
  using Report = std::function<void(StepNumber, const Result<std::vector<PathChange>>&)>;

  struct Totals {
    std::uint64_t parts = 0;
    bool has_changes = false;
    bool has_unwatched_files = false;
  };

  // `report` gets each part as it is sealed.
  ChangeTracker(Settings settings, Report report)
      : settings_(std::move(settings)), report_(std::move(report)) {}

  // Runs `act`, which changes these paths and what is below them, with the step's recorder.
  using RecordedAct = std::function<Result<>(Recorder&)>;
  Result<> change(StepNumber step, std::initializer_list<std::string_view> paths, const RecordedAct& act);

  // Before the first change: goes on with the undo data of a killed undo, so that both are taken back
  // together.
  Result<> take_over(const std::string& run_folder);

  // A file's names are all in one part only if that part has made them.
  void note_link(StepNumber step, const Status& before);
  [[nodiscard]] bool has_older_names(StepNumber step, const Status& file);

  // What a step changes later, as through a file that it holds open, is a further part.
  void seal_step(StepNumber step);
  // Those further parts, as far as they have come.
  void seal_ended();
  // For changes that were made with no call, as in a stage. `list` keeps their contents.
  Result<> add_part(const std::function<std::vector<PathChange>(UndoState&)>& list);

  // Once nothing writes any more.
  [[nodiscard]] Totals finish();
  // If anything has changed, waits until that and the journal are on the disk. Then others can work on it.
  void close();

 private:
  Result<> begin();
  void catch_up();

  [[nodiscard]] std::vector<StepNumber> in_the_way(StepNumber step,
                                                   std::initializer_list<std::string_view> paths);
  [[nodiscard]] bool has_ended(StepNumber step) const {
    return step <= highest_ended_ && !unended_below_.contains(step);
  }
  Recorder& open(StepNumber step);
  // Returns the files that it holds open.
  std::vector<Held> seal(StepNumber step, bool is_last = false);
  // A file that one of them holds open starts a further part of that step.
  void seal_each(const std::vector<StepNumber>& due);
  void keep_watching(StepNumber step, Held held);

  Settings settings_;
  Report report_;
  std::mutex turnstile_;  // Keeps a stream of changes from starving whoever seals.
  std::shared_mutex mutex_;
  std::unique_ptr<UndoState> undo_state_;

  std::map<StepNumber, Recorder> open_;
  // Steps are numbered in a row, so this stays small however many have ended.
  StepNumber highest_ended_ = 0;
  std::set<StepNumber> unended_below_{0};
  std::map<std::pair<StepNumber, StepNumber>, int> takings_;  // How often the first has sealed the second.
  Totals totals_;
  std::mutex links_mutex_;
  std::map<Inode, StepNumber> linked_by_;

  PollingThread thread_;
};

}  // namespace licol::undo
