// Keeps what undo needs while a run goes on, and journals the run's changes.
#pragma once

#include "supervisor/journal/log/journal.h"
#include "supervisor/journal/record/leftovers.h"
#include "supervisor/undo/record/change_tracker.h"

namespace licol::journal {

// For many threads.
class UndoSession {
 public:
  // `stage` is empty for a run that writes the workspace itself.
  UndoSession(Journal& journal, const Account& account, std::string stage, bool keeps_contents,
              undo::Caps caps, OnFailure on_failure);

  [[nodiscard]] undo::ChangeTracker& change_tracker() { return change_tracker_; }

  // A change was refused, as undo could not save what it needs.
  void could_not_save(const Error& cause);

  // Once nothing writes any more. Returns the lines that sum the changes up, if `describes`.
  [[nodiscard]] std::vector<std::string> finish(bool describes, const StandInUrls& stand_in_urls);
  [[nodiscard]] std::uint64_t parts() const { return totals_.parts; }

  // After the journal's last record. Waits until all is on the disk.
  void close();

 private:
  void take_part(std::uint64_t step, const Result<std::vector<undo::PathChange>>& changes);
  [[nodiscard]] std::vector<std::string> describe_changes(const StandInUrls& stand_in_urls);

  Journal& journal_;
  const Account& account_;
  std::string stage_;
  bool keeps_contents_;
  undo::ChangeTracker::Totals totals_;

  std::mutex mutex_;  // For the two below.
  Error first_unsaved_;
  std::uint64_t unsaved_changes_ = 0;

  undo::ChangeTracker change_tracker_;
};

}  // namespace licol::journal
