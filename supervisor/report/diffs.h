// The diffs that a report has room for.
#pragma once

#include "supervisor/journal/history.h"
#include "supervisor/report/files.h"

namespace licol::report {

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

// All of its calls share the room.
class DiffReader {
 public:
  DiffReader(const journal::History& history, const Account& account)
      : history_(history), account_(account) {}

  [[nodiscard]] Diffs read(undo::StepRange steps);

 private:
  void fill(FileDiff& diff, const std::string& patch);

  const journal::History& history_;
  const Account& account_;
  std::size_t bytes_ = 0;
  std::size_t readings_ = 0;
};

}  // namespace licol::report
