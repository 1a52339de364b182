// A mount that lies on a name of the host's falls off when the host replaces that name, as a package upgrade
// or a change of network does. This puts a file's cover back, and ends the run if any other such mount is
// gone.
#pragma once

#include <mutex>

#include "supervisor/enforce/secret_watcher.h"

namespace licol::enforce {

// Where a harness's jail has the shim that covers its shells.
constexpr const char* kShimProgram = "/run/licol/shim";

// For many threads. The masks on secrets are the watcher's.
class MountWatcher {
 public:
  struct Jail {
    SecretWatcher::Jail parts;
    const sandbox::View& view;
    bool sees_trees = true;
  };

  // `masked` are the masks that hide licol's own files and keys.
  MountWatcher(std::vector<Jail> jails, std::set<std::string> masked, OnFailure abort)
      : jails_(std::move(jails)), masked_(std::move(masked)), abort_(std::move(abort)) {}

  Result<> start() {
    return thread_.start([this] { return watch(); }, abort_);
  }

  // Before a harness starts a program, which may be a shell.
  Result<> restore_shells();
  // A tree that has just been mounted in each jail that sees the trees.
  void add(const std::string& path);

 private:
  Result<> watch();
  Result<> restore_all(const Jail& jail);
  static Result<> restore(const Jail& jail, const std::string& path, const Result<Fd>& cover);
  static Result<> check_is_mounted(const Jail& jail, const std::string& path);

  std::vector<Jail> jails_;
  std::set<std::string> masked_;
  OnFailure abort_;
  std::mutex mutex_;  // For `added_`, and so that nothing is covered twice.
  std::vector<std::string> added_;
  PollingThread thread_;
};

}  // namespace licol::enforce
