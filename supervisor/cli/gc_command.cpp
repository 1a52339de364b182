#include <filesystem>

#include "policy/syntax/units.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/cli/chosen_run.h"
#include "supervisor/cli/commands.h"
#include "supervisor/cli_common/messages.h"
#include "supervisor/host/state.h"
#include "supervisor/journal/history/moved_workspaces.h"
#include "supervisor/stage/store/stage.h"
#include "supervisor/view/fresh_homes.h"
#include "supervisor/view/home.h"
#include "supervisor/view/listings.h"

namespace licol {
namespace {

bool is_gone(const std::string& path) {
  return access(path.c_str(), F_OK) != 0 && errno == ENOENT;
}

// A workspace need not have a repository.
std::string place_of(const std::string& git_folder) {
  return name_of(git_folder) == ".git" ? parent_of(git_folder) : git_folder;
}

// Before the runs go, since only they tell whose a home from version 1 is.
std::size_t remove_unused_homes(const Account& account,
                                const std::function<bool(const journal::StoredRun&)>& is_old,
                                bool is_dry_run) {
  std::set<std::string> git_folders = view::repositories_with_homes(account);
  std::set<std::string> in_use;
  for (const journal::StoredRun& run : journal::list_runs(account, std::nullopt)) {
    const auto workspace = read_link(AT_FDCWD, run.workspace_link());
    if (!workspace) continue;
    git_folders.insert(join(*workspace, ".git"));
    // Without the folder above it, it may only be on a disk that is not mounted, or have moved along.
    if (supervisor_of(run) || (!is_old(run) && is_gone(parent_of(*workspace))))
      in_use.insert(join(*workspace, ".git"));
  }
  std::size_t removed = 0;
  for (const std::string& git_folder : git_folders) {
    if (!is_gone(place_of(git_folder)) || in_use.contains(git_folder)) continue;
    journal::follow_renames_beside(account, place_of(git_folder));
    if (!view::has_home(account, git_folder)) continue;
    ++removed;
    if (is_dry_run) continue;
    say_failure(view::remove_home(account, git_folder));
    for (const stage::Stage& stage : stage::list_stages(account, place_of(git_folder)))
      say_failure(stage::lock_stage(stage).and_then(stage::discard));
  }
  return removed;
}

}  // namespace

Result<int> collect_garbage(UserSession& session, const Invocation& invocation) {
  const HistoryOptions& options = invocation.history;
  const std::chrono::milliseconds age =
      TRY(policy::parse_duration(options.older_than.value_or("30d"), {"--older-than"}));
  const std::int64_t limit = wall_clock_now() - std::chrono::nanoseconds(age).count();
  const auto is_old = [&](const journal::StoredRun& run) {
    const Status journal = examine(AT_FDCWD, run.journal_path()).value_or(Status{});
    return options.all ||
           (journal.exists() ? journal : examine(AT_FDCWD, run.folder).value_or(Status{})).modified <= limit;
  };
  std::ignore = workspace_of(session, invocation);  // It may have moved here.
  const std::size_t homes = remove_unused_homes(session.account, is_old, options.dry_run);
  std::size_t removed = 0;
  for (const journal::StoredRun& run : journal::list_runs(session.account, std::nullopt)) {
    if (!is_old(run) || supervisor_of(run)) continue;
    ++removed;
    if (options.dry_run) {
      TRY(write_all(STDOUT_FILENO, run.id + '\n'));
      continue;
    }
    const Fd lock = TRY(undo::lock_run(run.folder));
    undo::discard(run.folder);  // First, so that a kill leaves a run that the next gc finds.
    TRY(remove_what_jails_left(run.folder));
  }
  std::error_code missing;
  for (const auto& file : std::filesystem::directory_iterator(
           join(session.account.state_folder, view::kListingsFolder), missing)) {
    const Status status = TRY(examine(AT_FDCWD, file.path()));
    if (!options.dry_run && (options.all || status.modified <= limit)) unlink(file.path().c_str());
  }
  if (!options.dry_run) view::remove_abandoned_homes(session.account, say_line);
  if (!options.dry_run) journal::forget_unused_identities(session.account);
  say("{} {}{}", options.dry_run ? "would remove" : "removed", count_of(removed, "run"),
      homes == 0 ? ""
                 : fmt::format(", and {} of repositories that are gone", count_of(homes, "private home")));
  return 0;
}

}  // namespace licol
