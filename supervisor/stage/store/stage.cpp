#include "supervisor/stage/store/stage.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>

#include "policy/syntax/text.h"
#include "sandbox/os/copy.h"
#include "sandbox/os/files.h"
#include "sandbox/os/status.h"
#include "supervisor/host/resolve.h"
#include "supervisor/host/state.h"
#include "supervisor/undo/store/store.h"

namespace licol::stage {
namespace {

constexpr std::string_view kStageFormat = "licol-stage 1\n";
constexpr const char* kFormatFile = "format";
constexpr const char* kDiscarded = ".discarded-";
constexpr std::size_t kLongestStageName = 64;
constexpr int kTriesForStage = 20;

Result<Stage> stage_named(const Account& account, const std::string& workspace, const std::string& name) {
  if (name.empty() || name.size() > kLongestStageName || name.starts_with('.') || name.starts_with('-') ||
      !policy::is_word(name, "._-")) {
    return fail(
        "'{}' cannot name a stage; use up to {} letters, digits, dots, dashes and underscores, and start "
        "with a letter or digit",
        name.substr(0, 2 * kLongestStageName), kLongestStageName);
  }
  return Stage{name, join(resolve_as_far_as_possible(folder_of_stages(account, workspace)).path, name),
               workspace};
}

// Fails with ENOENT if it was never completed.
Result<> check_format(const Stage& stage) {
  const std::string format = TRY(read_file(AT_FDCWD, join(stage.folder, kFormatFile)));
  if (format != kStageFormat) return fail("the stage {} is damaged, or from a newer licol", stage.name);
  return {};
}

}  // namespace

Result<Stage> find_stage(const Account& account, const std::string& workspace, const std::string& name) {
  Stage stage = TRY(stage_named(account, workspace, name));
  const Result<> checked = check_format(stage);
  if (failed_with(checked, ENOENT))
    return fail("{} has no stage {}; `licol stages` lists those that it has", workspace, name);
  return checked.map([&] { return stage; });
}

Result<LockedStage> find_or_make_stage(const Account& account, const std::string& workspace,
                                       const std::string& name) {
  const Stage named = TRY(stage_named(account, workspace, name));
  TRY(make_private_folders(named.folder));
  LockedStage stage = TRY(lock_stage(named));
  if (const Result<> checked = check_format(stage); !failed_with(checked, ENOENT))
    return checked.map([&] { return std::move(stage); });
  TRY(make_private_folders(stage.tree().upper()));
  TRY(undo::Store::create(stage.folder, true));
  TRY(replace_file(stage.lock.get(), kFormatFile, 0600, kStageFormat));
  return stage;
}

std::vector<Stage> list_stages(const Account& account, const std::string& workspace) {
  std::vector<Stage> stages;
  for (const FolderEntry& entry : entries_in(AT_FDCWD, folder_of_stages(account, workspace))) {
    if (auto stage = find_stage(account, workspace, entry.name)) stages.push_back(std::move(*stage));
  }
  std::ranges::sort(stages, {}, &Stage::name);
  return stages;
}

Result<LockedStage> lock_stage(const Stage& stage) {
  auto lock = lock_folder(stage.folder, LOCK_EX | LOCK_NB);
  // Someone may only be asking whether it is in use.
  for (int tries = 0; failed_with(lock, EWOULDBLOCK) && tries < kTriesForStage; ++tries) {
    poll(nullptr, 0, 1);
    lock = lock_folder(stage.folder, LOCK_EX | LOCK_NB);
  }
  // Whoever had it may have taken it away.
  if (failed_with(lock, EWOULDBLOCK) ||
      (lock && examine(lock->get()).value_or(Status{}).inode !=
                   examine(AT_FDCWD, stage.folder).value_or(Status{}).inode))
    return fail("the stage {} is in use; wait until that run ends, or find it with `licol runs`", stage.name);
  return lock.map([&](Fd& held) { return LockedStage{stage, std::move(held)}; });
}

bool is_in_use(const Stage& stage) {
  return failed_with(lock_folder(stage.folder, LOCK_SH | LOCK_NB), EWOULDBLOCK);
}

Result<> discard(const LockedStage& stage) {
  // In one step, so that a kill leaves no half of it under its name.
  const std::string all = parent_of(stage.folder);
  const std::string gone = fmt::format("{}/{}{:x}", all, kDiscarded, wall_clock_now());
  TRY(sys(rename(stage.folder.c_str(), gone.c_str()), "discard the stage {}", stage.name));
  TRY(remove_what_jails_left(gone));
  for (const FolderEntry& entry : entries_in(AT_FDCWD, all)) {
    const std::string path = join(all, entry.name);
    if (const auto left =
            entry.name.starts_with(kDiscarded) ? lock_folder(path, LOCK_EX | LOCK_NB) : fail("a stage"))
      TRY(remove_what_jails_left(path));
  }
  return {};
}

Result<> retire(const LockedStage& stage, const std::string& run_folder) {
  const Stage retired{stage.name, join(run_folder, kAppliedStage)};
  TRY(sys(rename(stage.folder.c_str(), retired.folder.c_str()), "put the stage {} away", stage.name));
  return exists(retired.home().folder) ? remove_what_jails_left(retired.home().folder) : Result<>{};
}

std::optional<std::string> bring_back(const Account& account, const std::string& workspace,
                                      const std::string& name, const std::string& run_folder) {
  for (int number = 1;; ++number) {
    const std::string end = number == 1 ? "" : fmt::format("-{}", number);
    const auto stage = stage_named(account, workspace, name.substr(0, kLongestStageName - end.size()) + end);
    if (!stage || !make_private_folders(parent_of(stage->folder))) return std::nullopt;
    if (renameat2(AT_FDCWD, join(run_folder, kAppliedStage).c_str(), AT_FDCWD, stage->folder.c_str(),
                  RENAME_NOREPLACE) == 0)
      return stage->name;
    if (errno != EEXIST) return std::nullopt;
  }
}

}  // namespace licol::stage
