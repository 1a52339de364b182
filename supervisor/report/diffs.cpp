#include "supervisor/report/diffs.h"

#include "supervisor/undo/store/compose.h"

namespace licol::report {
namespace {

constexpr std::size_t kMostFilesListed = 500;
constexpr std::size_t kMostFoldersListed = 50;
constexpr std::size_t kMostStepsCompared = 200;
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
  diff.lines = redactor_.redact(hunks);
  bytes_ += diff.lines.size();
}

DiffReader::DiffReader(const journal::History& history, const Account& account) {
  if (const auto loaded = load(history, account); !loaded) failure_ = loaded.error().message;
}

Result<> DiffReader::load(const journal::History& history, const Account& account) {
  if (history.is_running) return fail("The run is not over, so there is no diff yet.");
  undo::Composer whole;
  std::map<undo::StepNumber, undo::Composer> steps;
  const bool has_steps = history.steps() > 0;
  const auto add = [&](undo::StepNumber step, undo::PathChange change) {
    if (has_steps && (steps.size() < kMostStepsCompared || steps.contains(step))) steps[step].add(change);
    whole.add(std::move(change));
  };
  TRY(undo::visit_changes(history.source(), {}, add, [&](undo::StepNumber step) {
    whole.end_part();
    if (steps.contains(step)) steps[step].end_part();
  }));
  const undo::Store store(history.run.folder);
  of_run_ = whole.finish(store);
  for (auto& [step, composer] : steps) of_steps_[step] = composer.finish(store);
  // The files are listed also if the workspace is gone.
  if (auto opened = undo::Workspace::open(history.workspace))
    maker_.emplace(account, history.run, workspace_.emplace(std::move(*opened)), nullptr);
  return {};
}

Diffs DiffReader::read_step(undo::StepNumber step) {
  const auto changes = of_steps_.find(step);
  if (changes == of_steps_.end()) return {.failure = failure_.empty() ? kNoRoom : failure_};
  return read(changes->second);
}

Diffs DiffReader::read(const undo::Changes& changes) {
  Diffs diffs{.failure = failure_};
  std::vector<ChangedFile> files = rank_files(changes);
  std::size_t folders = 0;
  for (ChangedFile& file : files) {
    if (file.folded > 0 ? ++folders <= kMostFoldersListed : diffs.files.size() < kMostFilesListed) {
      diffs.files.push_back({std::move(file)});
    } else {
      ++diffs.unlisted;
    }
  }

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
      const auto& [before, after, gaps] = changes.at(path);
      const bool fits =
          bytes_ < kMostBytesOfAll && std::max(before.status.size, after.status.size) <= kLargestFileCompared;
      if (!fits) diff->second->remark = kNoRoom;
      return fits;
    };
    if (wanted.empty() || !maker_) continue;
    const auto take = [&](const std::string& path, const std::string& patch) {
      fill(*wanted.at(path), patch);
      return Result<>();
    };
    const auto written = maker_->write(changes, take, wants);
    if (!written) diffs.failure = written.error().message;
  }
  return diffs;
}

}  // namespace licol::report
