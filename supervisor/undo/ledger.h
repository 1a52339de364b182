// Keeps each step's changes apart, also while steps overlap.
//
// A step has at most one recorder open, and no two open ones have a path in common. Before a step takes a
// path that another has, that one's part is sealed. Each turn costs a copy, so two that keep taking turns
// leave the path with whichever has it.
#pragma once

#include <shared_mutex>

#include "supervisor/undo/recorder.h"

namespace licol::undo {

// For many threads.
class Ledger {
 public:
  using Report = std::function<void(StepNumber, const Result<Changes>&)>;
  using Act = std::function<Result<>()>;

  // `report` gets each part as it is sealed.
  Ledger(Vault& vault, Report report) : vault_(vault), report_(std::move(report)) {}

  // Runs `act`, which changes these paths and what is below them, with the step's recorder as `current`.
  [[nodiscard]] Result<> change(StepNumber step, std::initializer_list<std::string_view> paths,
                                const Act& act);
  [[nodiscard]] static Recorder* current();

  // A file's names are all in one part only if that part has made them.
  void note_link(StepNumber step, const Status& before);
  [[nodiscard]] bool has_older_names(StepNumber step, const Status& file);

  // What a step changes later, as through a file that it holds open, is a further part.
  void seal_step(StepNumber step);
  // Those further parts, as far as they have come.
  void seal_ended();
  // Once nothing writes any more.
  void seal_all();

 private:
  [[nodiscard]] std::vector<StepNumber> in_the_way(StepNumber step,
                                                   std::initializer_list<std::string_view> paths);
  [[nodiscard]] bool has_ended(StepNumber step) const {
    return step <= highest_ended_ && !unended_below_.contains(step);
  }
  Recorder& open(StepNumber step);
  // Returns the files that it holds open.
  std::vector<std::pair<std::string, Status>> seal(StepNumber step);
  // A file that one of them holds open starts a further part of that step.
  void seal_each(const std::vector<StepNumber>& due);
  void keep_watching(StepNumber step, const std::string& path, const Status& status);

  Vault& vault_;
  Report report_;
  std::mutex turnstile_;  // Keeps a stream of changes from starving whoever seals.
  std::shared_mutex mutex_;
  std::map<StepNumber, Recorder> open_;
  // Steps are numbered in a row, so this stays small however many have ended.
  StepNumber highest_ended_ = 0;
  std::set<StepNumber> unended_below_{0};
  std::map<std::pair<StepNumber, StepNumber>, int> takings_;  // How often the first has sealed the second.
  std::uint64_t parts_ = 0;
  std::mutex links_mutex_;
  std::map<Inode, StepNumber> linked_by_;
};

}  // namespace licol::undo
