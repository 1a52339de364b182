// The diffs that a report has room for.
#pragma once

#include "supervisor/journal/history/history.h"
#include "supervisor/journal/log/redactor.h"
#include "supervisor/patch/patch.h"
#include "supervisor/undo/store/changes.h"

namespace licol::report {

enum class Group : std::uint8_t { runs_later, source, generated };

struct ChangedFile {
  std::string path;
  std::string change;           // "created", "modified" or "deleted".
  std::string_view runs_later;  // Why the host may run it, if it may.
  std::size_t folded = 0;       // If not 0, `path` is a folder that stands for this many files.

  [[nodiscard]] Group group() const {
    return folded > 0 ? Group::generated : runs_later.empty() ? Group::source : Group::runs_later;
  }
};

struct FileDiff {
  ChangedFile file;
  std::string lines;   // Its hunks, with what has the shape of a token redacted.
  std::string remark;  // Why there are none, or not all.
  std::size_t added = 0;
  std::size_t removed = 0;
};

struct Diffs {
  std::vector<FileDiff> files;
  std::size_t unlisted = 0;
  std::string failure;
};

// It reads the run's undo data once. All of its calls share the room.
class DiffReader {
 public:
  DiffReader(const journal::History& history, const Account& account);

  // Null if they cannot be read.
  [[nodiscard]] const undo::Changes* changes() const { return failure_.empty() ? &of_run_ : nullptr; }
  [[nodiscard]] Diffs read_run() { return read(of_run_); }
  [[nodiscard]] Diffs read_step(undo::StepNumber step);

 private:
  Result<> load(const journal::History& history, const Account& account);
  [[nodiscard]] Diffs read(const undo::Changes& changes);
  void fill(FileDiff& diff, const std::string& patch);

  std::string failure_;
  std::optional<undo::Workspace> workspace_;
  std::optional<patch::PatchMaker> maker_;
  undo::Changes of_run_;
  std::map<undo::StepNumber, undo::Changes> of_steps_;
  journal::Redactor redactor_;
  std::size_t bytes_ = 0;
};

}  // namespace licol::report
