// Where runs are kept, and how they are found again.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "supervisor/host/account.h"

namespace licol::journal {

struct StoredRun {
  std::string id;  // Sorts by the time of its start.
  std::string folder;

  [[nodiscard]] std::string journal_path() const { return folder + "/journal.jsonl"; }
  [[nodiscard]] std::string workspace_link() const { return folder + "/workspace"; }
  [[nodiscard]] std::string identity_link() const { return folder + "/identity"; }
  // To the upper layer of the stage that it ran in.
  [[nodiscard]] std::string stage_link() const { return folder + "/stage"; }
};

[[nodiscard]] std::string folder_of_runs(const Account& account, const std::string& workspace);
Result<StoredRun> create_run(const Account& account, const std::string& workspace);

// Oldest first, in one workspace or in all.
[[nodiscard]] std::vector<StoredRun> list_runs(const Account& account,
                                               const std::optional<std::string>& workspace);

// By its id, or by the start or end of that, in any workspace. With no name, this workspace's latest.
Result<StoredRun> find_run(const Account& account, const std::string& workspace, const std::string& name);

// The supervisor of a run that is not over. Never ask about this process's own: closing its journal would
// drop the lock that tells.
[[nodiscard]] std::optional<pid_t> supervisor_of(const StoredRun& run);

}  // namespace licol::journal
