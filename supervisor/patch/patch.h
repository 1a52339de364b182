// A run's changes as a patch that `git apply` takes.
#pragma once

#include <functional>

#include "supervisor/git/shell.h"
#include "supervisor/git/user_settings.h"
#include "supervisor/journal/log/runs.h"
#include "supervisor/undo/store/versions.h"

namespace licol::patch {

struct Omissions {
  std::vector<std::string> notes;
  bool has_failures = false;  // Something is missing that a fresh clone would need.
};

// Gets it file by file.
using Writer = std::function<Result<>(const std::string& path, const std::string& patch)>;

class PatchMaker {
 public:
  // With no shells, the patch is only for reading: it leaves filters and submodules' commits aside.
  PatchMaker(const Account& account, const journal::StoredRun& run, const undo::Workspace& workspace,
             const git::Shells* shells);

  // For a stage's changes.
  void read_after_from(undo::HostTree& upper) { versions_.read_after_from(upper); }

  // Without `wants`, every path.
  Result<Omissions> write(const undo::Changes& changes, const Writer& writer,
                          const std::function<bool(const std::string& path)>& wants = {});

 private:
  const git::Shells* shells_;
  undo::HostTree tree_;
  undo::Store store_;
  undo::Versions versions_;
  const git::UserRules& users_rules_;
  bool is_sha256_;
};

}  // namespace licol::patch
