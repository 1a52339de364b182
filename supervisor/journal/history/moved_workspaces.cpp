#include "supervisor/journal/history/moved_workspaces.h"

#include <filesystem>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/host/resolve.h"
#include "supervisor/host/state.h"
#include "supervisor/undo/store/changes.h"
#include "supervisor/view/home.h"

namespace licol::journal {
namespace {

constexpr std::string_view kWorkspacesFolder = "workspaces";
constexpr std::size_t kMostRunsSearched = 8;

// A device's number can change at a reboot, so it counts only where files have no time of birth.
std::string identity_of(const std::string& folder) {
  const Status status = examine(AT_FDCWD, folder).value_or(Status{});
  if (status.type() != S_IFDIR) return "";
  const Inode& inode = status.inode;
  return inode.born != 0 ? fmt::format("{}-{}", inode.number, inode.born)
                         : fmt::format("{}@{}", inode.number, inode.device);
}

std::string note_on(const Account& account, const std::string& identity) {
  return join(join(account.state_folder, kWorkspacesFolder), identity);
}

bool replace_link(const std::string& path, const std::string& target) {
  const std::string passing = fmt::format("{}.{}", path, getpid());
  return symlink(target.c_str(), passing.c_str()) == 0 && rename(passing.c_str(), path.c_str()) == 0;
}

// Returns false if one has to stay for now.
bool move_runs(const Account& account, const std::string& former, const std::string& workspace,
               const std::function<bool(const StoredRun&)>& belongs) {
  const std::string folder = folder_of_runs(account, workspace);
  bool is_complete = true;
  for (const StoredRun& run : list_runs(account, former)) {
    if (!belongs(run)) continue;
    const bool is_moved = !supervisor_of(run) && make_private_folders(folder) &&
                          replace_link(run.workspace_link(), workspace) &&
                          rename(run.folder.c_str(), join(folder, run.id).c_str()) == 0;
    is_complete = is_complete && is_moved;
  }
  if (!list_runs(account, former).empty()) return is_complete;
  view::move_home(account, join(former, ".git"), join(workspace, ".git"));
  rename(folder_of_stages(account, former).c_str(), folder_of_stages(account, workspace).c_str());
  return is_complete;
}

// A move keeps a file's time, to the nanosecond.
bool has_left_a_file(const StoredRun& run, undo::HostTree& tree) {
  bool is_found = false;
  std::ignore =
      undo::visit_changes({"", run.folder}, {}, [&](undo::StepNumber, const undo::PathChange& change) {
        const Status& left = change.after.status;
        const bool is_telling = !change.path.starts_with('/') && left.modified % 1'000'000'000 != 0;
        if (is_found || !change.after.is_file() || !is_telling) return;
        const Status now = tree.status_of(change.path);
        is_found = now.size == left.size && now.modified == left.modified;
      });
  return is_found;
}

}  // namespace

void note_identity(const Account& account, const StoredRun& run, const std::string& workspace) {
  const std::string identity = identity_of(workspace);
  const std::string note = note_on(account, identity);
  if (identity.empty() || symlink(identity.c_str(), run.identity_link().c_str()) != 0) return;
  if (symlink(workspace.c_str(), note.c_str()) != 0 && errno == ENOENT &&
      make_private_folders(parent_of(note)))
    std::ignore = symlink(workspace.c_str(), note.c_str());
}

void follow_move(const Account& account, const std::string& workspace) {
  const std::string identity = identity_of(workspace);
  const std::string former = read_link(AT_FDCWD, note_on(account, identity)).value_or(workspace);
  // It may be mounted in two places.
  if (identity.empty() || former == workspace || identity_of(former) == identity) return;
  // Version 1 has no identity. Without a time of birth, a new folder may have got an old one's number.
  const bool is_former_gone = !exists(former);
  const auto belongs = [&](const StoredRun& run) {
    const auto own = read_link(AT_FDCWD, run.identity_link());
    return own ? *own == identity : is_former_gone;
  };
  if (contains(identity, '@') || move_runs(account, former, workspace, belongs))
    replace_link(note_on(account, identity), workspace);
}

void follow_renames_beside(const Account& account, const std::string& former) {
  const std::vector<StoredRun> runs = list_runs(account, former);
  if (exists(former) &&
      (runs.empty() || read_link(AT_FDCWD, runs.back().identity_link()) == identity_of(former)))
    return;
  std::error_code missing;
  for (const auto& beside : std::filesystem::directory_iterator(parent_of(former), missing))
    follow_move(account, beside.path());
}

void search_for_moved_runs(const Account& account, const std::string& workspace) {
  const auto opened = undo::Workspace::open(workspace);
  if (!opened) return;
  undo::HostTree tree(*opened, 0);
  std::map<std::string, std::size_t> searched;
  const std::vector<StoredRun> runs = list_runs(account, std::nullopt);
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    const std::string former = read_link(AT_FDCWD, run->workspace_link()).value_or(workspace);
    if (exists(former) || !undo::has_parts(run->folder) || ++searched[former] > kMostRunsSearched) continue;
    if (has_left_a_file(*run, tree)) return take_runs_over(account, former, workspace);
  }
}

void take_runs_over(const Account& account, const std::string& former, const std::string& workspace) {
  move_runs(account, former, workspace, [](const StoredRun&) { return true; });
}

void forget_unused_identities(const Account& account) {
  std::error_code missing;
  for (const auto& note : std::filesystem::directory_iterator(note_on(account, ""), missing)) {
    const std::string workspace = read_link(AT_FDCWD, note.path()).value_or("");
    if (list_runs(account, workspace).empty() && !exists(folder_of_stages(account, workspace)) &&
        !view::has_home(account, join(workspace, ".git")))
      unlink(note.path().c_str());
  }
}

}  // namespace licol::journal
