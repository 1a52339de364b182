#include "supervisor/journal/history/copies.h"

#include <fcntl.h>

#include <algorithm>

#include "sandbox/os/files.h"
#include "supervisor/undo/store/changes.h"

namespace licol::journal {
namespace {

// A run's copies stay until this much is newer, so that a small run never pushes out a large one's.
constexpr std::uint64_t kNewerIgnoredBytes = 128 << 20;

struct SavedCopy {
  std::size_t hash_of_path = 0;
  std::size_t run = 0;
  std::uint64_t number = 0;
};

struct SavedCopies {
  std::vector<StoredRun> runs;
  std::vector<SavedCopy> copies;  // By their hashes.
};

SavedCopies find_copies(const Account& account, const StoredRun& first, const std::string& workspace) {
  SavedCopies found{list_runs(account, workspace)};
  std::erase_if(found.runs, [&](const StoredRun& run) { return run.id < first.id; });
  for (std::size_t run = 0; run < found.runs.size(); ++run) {
    std::ignore = undo::visit_changes(
        {workspace, found.runs[run].folder}, {}, [&](undo::StepNumber, const undo::PathChange& change) {
          if (change.before.is_file() && change.before.contents == undo::Contents::saved)
            found.copies.push_back({std::hash<std::string_view>{}(change.path), run, change.before.number});
        });
  }
  std::ranges::stable_sort(found.copies, {}, &SavedCopy::hash_of_path);
  return found;
}

}  // namespace

undo::Versions::LaterCopies later_copies(const Account& account, const StoredRun& run,
                                         const std::string& workspace) {
  return [&account, run, workspace, found = std::optional<SavedCopies>()](
             std::string_view path, const std::function<bool(const Fd&)>& is_wanted) mutable -> Result<Fd> {
    if (const auto stage = read_link(AT_FDCWD, run.stage_link()).and_then(undo::Workspace::open);
        stage && !path.starts_with('/')) {
      auto file = undo::HostTree(*stage).open_to_read(path);
      if (file && is_wanted(*file)) return file;
    }
    if (!found) found = find_copies(account, run, workspace);
    const std::size_t hash = std::hash<std::string_view>{}(path);
    for (auto copy = std::ranges::lower_bound(found->copies, hash, {}, &SavedCopy::hash_of_path);
         copy != found->copies.end() && copy->hash_of_path == hash; ++copy) {
      auto file = undo::Store(found->runs[copy->run].folder).open(copy->number);
      if (file && is_wanted(*file)) return file;
    }
    return fail("no later run has saved it");
  };
}

void drop_old_ignored_copies(const Account& account, const StoredRun& latest, const std::string& workspace) {
  std::uint64_t newer = undo::bytes_of_ignored(latest.folder);
  if (newer == 0) return;
  const std::vector<StoredRun> runs = list_runs(account, workspace);
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    if (run->id >= latest.id || supervisor_of(*run)) continue;
    const std::uint64_t bytes = undo::bytes_of_ignored(run->folder);
    // One that is being undone keeps them for now.
    if (const auto lock =
            bytes > 0 && newer >= kNewerIgnoredBytes ? undo::try_lock_run(run->folder) : fail("it stays"))
      undo::Store(run->folder).drop_ignored();
    newer += bytes;
  }
}

}  // namespace licol::journal
