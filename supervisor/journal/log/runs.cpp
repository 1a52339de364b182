#include "supervisor/journal/log/runs.h"

#include "sandbox/os/files.h"
#include "sandbox/os/status.h"
#include "sandbox/os/text.h"
#include "supervisor/host/state.h"
#include "supervisor/journal/log/hash_chain.h"
#include "supervisor/undo/store/parts.h"

namespace licol::journal {
namespace {

constexpr std::string_view kRunsFolder = "runs";

std::vector<std::string> folders_in(const std::string& path) {
  std::vector<std::string> folders;
  for (const FolderEntry& entry : entries_in(AT_FDCWD, path)) {
    if (entry.type == S_IFDIR) folders.push_back(join(path, entry.name));
  }
  return folders;
}

// From 2030-01-02T03:04:05.678901Z to 20300102-030405-678901.
std::string new_id() {
  std::string id = format_time(wall_clock_now());
  std::erase_if(id, [](char character) { return character == '-' || character == ':' || character == 'Z'; });
  std::ranges::replace_if(
      id, [](char character) { return character == 'T' || character == '.'; }, '-');
  return id;
}

}  // namespace

std::string folder_of_runs(const Account& account, const std::string& workspace) {
  return join(join(account.state_folder, kRunsFolder), key_for(workspace));
}

Result<StoredRun> create_run(const Account& account, const std::string& workspace) {
  const std::string parent = folder_of_runs(account, workspace);
  TRY(make_private_folders(parent));
  while (true) {
    StoredRun run{new_id()};
    run.folder = join(parent, run.id);
    if (mkdir(run.folder.c_str(), 0700) == 0) return run;
    if (errno != EEXIST) return fail_with(errno, "make {}", run.folder);
  }
}

std::vector<StoredRun> list_runs(const Account& account, const std::optional<std::string>& workspace) {
  const std::string all = join(account.state_folder, kRunsFolder);
  std::vector<StoredRun> runs;
  for (const std::string& parent :
       workspace ? std::vector{folder_of_runs(account, *workspace)} : folders_in(all)) {
    for (const std::string& folder : folders_in(parent)) {
      // One that was killed before its first record did nothing. The other two come only after that record.
      StoredRun run{name_of(folder), folder};
      if (examine(AT_FDCWD, run.journal_path()).value_or(Status{}).size > 0 ||
          read_link(AT_FDCWD, run.identity_link()) || undo::has_parts(folder)) {
        runs.push_back(std::move(run));
      }
    }
  }
  std::ranges::sort(runs, {}, &StoredRun::id);
  return runs;
}

Result<StoredRun> find_run(const Account& account, const std::string& workspace, const std::string& name) {
  std::vector<StoredRun> runs = list_runs(account, name.empty() ? std::optional(workspace) : std::nullopt);
  if (name.empty()) {
    if (runs.empty())
      return fail("nothing has run in {} yet; `licol runs --all` lists other workspaces", workspace);
    return runs.back();
  }
  std::erase_if(runs,
                [&](const StoredRun& run) { return !run.id.starts_with(name) && !run.id.ends_with(name); });
  if (runs.empty()) return fail("there is no run {}; `licol runs` lists them, and paths go after --", name);
  if (runs.size() > 1)
    return fail("{} could be any of {} runs, such as {} and {}", name, runs.size(), runs[0].id, runs[1].id);
  return runs.front();
}

std::optional<pid_t> supervisor_of(const StoredRun& run) {
  const auto journal = open_at(AT_FDCWD, run.journal_path(), O_RDONLY);
  struct flock holder {
    .l_type = F_RDLCK, .l_whence = SEEK_SET
  };
  if (!journal || fcntl(journal->get(), F_GETLK, &holder) != 0 || holder.l_type == F_UNLCK)
    return std::nullopt;
  return holder.l_pid;
}

}  // namespace licol::journal
