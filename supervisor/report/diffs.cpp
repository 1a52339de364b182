#include "supervisor/report/diffs.h"

#include "supervisor/journal/patch.h"
#include "supervisor/journal/redactor.h"

namespace licol::report {
namespace {

constexpr std::size_t kMostFilesListed = 500;
constexpr std::size_t kMostReadings = 200;
constexpr std::uint64_t kLargestFileCompared = 1 << 20;
constexpr std::size_t kMostBytesOfFile = 64 << 10;
constexpr std::size_t kMostBytesOfAll = 4 << 20;
constexpr const char* kNoRoom = "Not shown, for its size; `licol diff` has it.";

}  // namespace

void DiffReader::fill(FileDiff& diff, const std::string& patch) {
  const std::size_t first_hunk = patch.find("\n@@ ");
  diff.remark = patch.find("\nGIT binary patch\n") < first_hunk ? "A binary file."
                : patch.find("\nold mode ") < first_hunk        ? "Its mode has changed."
                                                                : "";
  if (first_hunk == std::string::npos) return;
  for (std::size_t at = first_hunk; (at = patch.find('\n', at) + 1) < patch.size() && at != 0;) {
    diff.added += patch[at] == '+' ? 1U : 0U;
    diff.removed += patch[at] == '-' ? 1U : 0U;
  }
  std::string_view hunks = std::string_view(patch).substr(first_hunk + 1);
  if (hunks.size() > kMostBytesOfFile) {
    hunks = hunks.substr(0, hunks.rfind('\n', kMostBytesOfFile) + 1);
    diff.remark = "Only the start is shown; `licol diff` has all.";
  }
  diff.lines = journal::Redactor().redact(hunks);
  bytes_ += diff.lines.size();
}

Diffs DiffReader::read(undo::StepRange steps) {
  if (history_.is_running) return {.failure = "The run is not over, so there is no diff yet."};
  if (++readings_ > kMostReadings) return {.failure = kNoRoom};
  const auto changes = undo::load_changes(history_.workspace, history_.run.folder, steps);
  if (!changes) return {.failure = changes.error().message};
  Diffs diffs;
  std::vector<ChangedFile> files = rank_files(*changes);
  diffs.unlisted = files.size() - std::min(files.size(), kMostFilesListed);
  files.resize(files.size() - diffs.unlisted);
  for (ChangedFile& file : files) diffs.files.push_back({std::move(file)});

  // What the host runs gets the room first.
  for (const bool runs_later : {true, false}) {
    std::map<std::string, FileDiff*> wanted;
    for (FileDiff& diff : diffs.files) {
      if (diff.file.folded > 0 || diff.file.runs_later.empty() == runs_later) continue;
      diff.remark = "No diff: git ignores it, or its contents are no longer at hand.";
      wanted[diff.file.path] = &diff;
    }
    const auto wants = [&](const std::string& path) {
      const auto diff = wanted.find(path);
      if (diff == wanted.end()) return false;
      const auto& [before, after] = changes->at(path);
      const bool fits =
          bytes_ < kMostBytesOfAll && std::max(before.status.size, after.status.size) <= kLargestFileCompared;
      if (!fits) diff->second->remark = kNoRoom;
      return fits;
    };
    if (wanted.empty()) continue;
    const auto written =
        journal::write_patch({account_, history_.run, history_.workspace, false, wants}, *changes,
                             [&](const std::string& path, const std::string& patch) {
                               fill(*wanted.at(path), patch);
                               return Result<>();
                             });
    if (!written) diffs.failure = written.error().message;
  }
  return diffs;
}

}  // namespace licol::report
