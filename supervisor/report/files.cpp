#include "supervisor/report/files.h"

#include "policy/files/name_rules.h"
#include "sandbox/os/text.h"
#include "supervisor/journal/history/file_list.h"
#include "supervisor/journal/history/run_later.h"

namespace licol::report {
namespace {

constexpr std::size_t kMostJudgedInFolder = 1000;

// Lower is more urgent.
std::pair<std::size_t, std::string_view> urgency_of(const std::string& path, const undo::Change& change) {
  if (const auto known = journal::kind_run_later(path)) return {known->rank, known->kind};
  if (change.after.status.type() == S_IFLNK) return {journal::kKindsRunLater, "link"};
  if (change.after.is_file() && (change.after.status.mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0)
    return {journal::kKindsRunLater, "executable"};
  return {journal::kKindsRunLater + 2, ""};
}

}  // namespace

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

}  // namespace licol::report
