#include "supervisor/report/diffs.h"

#include "policy/files/name_rules.h"
#include "sandbox/os/text.h"
#include "supervisor/journal/history/file_list.h"
#include "supervisor/journal/history/run_later.h"
#include "supervisor/undo/store/compose.h"

namespace licol::report {
namespace {

constexpr std::size_t kMostFilesListed = 500;
constexpr std::size_t kMostFoldersListed = 50;
constexpr std::size_t kMostJudgedInFolder = 1000;
constexpr std::size_t kMostStepsCompared = 200;
constexpr std::uint64_t kLargestFileCompared = 1 << 20;
constexpr std::size_t kMostBytesOfFile = 64 << 10;
constexpr std::size_t kMostBytesOfAll = 4 << 20;
constexpr const char* kNoRoom = "Not shown, for its size; `licol diff` has it.";

// Lower is more urgent.
std::pair<std::size_t, std::string_view> urgency_of(const std::string& path, const undo::Change& change) {
  if (const auto known = journal::kind_run_later(path)) return {known->rank, known->kind};
  if (change.after.status.type() == S_IFLNK) return {journal::kKindsRunLater, "link"};
  if (change.after.is_file() && (change.after.status.mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0)
    return {journal::kKindsRunLater, "executable"};
  return {journal::kKindsRunLater + 2, ""};
}

// In the order in which a reviewer should look at them: source files that the host may run come first, and
// folders of generated files last.
std::vector<ChangedFile> rank_files(const undo::Changes& changes) {
  std::map<std::pair<std::size_t, std::string>, ChangedFile> ranked;
  for (const auto& [path, change] : changes) {
    const std::string kind(undo::kind_of(change));
    if (kind.empty()) continue;
    const auto folder =
        journal::folded_folder_of(path, std::string_view(path).substr(0, change.before.ignored_length));
    if (!folder) {
      const auto [rank, reason] = urgency_of(path, change);
      ranked[{rank, path}] = {path, kind, reason};
      continue;
    }
    const bool is_git = journal::is_gits_own(*folder);
    const bool has_packages = contains(policy::kDependencyFolders, name_of(parent_of('/' + *folder)));
    const ChangedFile first{folder->empty() ? "other ignored files" : *folder, kind,
                            has_packages ? "installed packages" : ""};
    ChangedFile& entry =
        ranked.try_emplace({journal::kKindsRunLater + (is_git ? 4 : 3), *folder}, first).first->second;
    if (!is_git && entry.runs_later.empty() && entry.folded < kMostJudgedInFolder)
      entry.runs_later = urgency_of(path, change).second;
    if (entry.change != kind) entry.change = "modified";
    ++entry.folded;
  }
  std::vector<ChangedFile> files;
  files.reserve(ranked.size());
  for (auto& [place, file] : ranked) files.push_back(std::move(file));
  return files;
}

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
  std::size_t folders = 0;
  for (ChangedFile& file : rank_files(changes)) {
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
