// One jail's cgroups: a folder in each v1 hierarchy that limits it, or one folder on v2.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "sandbox/cgroup/cgroup_home.h"

namespace licol::sandbox {

class Cgroup {
 public:
  Cgroup() = default;
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  // Removes the folders, which must be empty by then.
  ~Cgroup();

  // Sets one limit beneath `home`, and reads it back.
  Result<> limit(const CgroupPlace& home, Controller controller, std::uint64_t value);

  // Moves the process in on v2. On v1 it returns files to which the process must write "0" itself, as that
  // spares the kernel a lock that takes milliseconds.
  Result<std::vector<Fd>> admit(pid_t process) const;

  [[nodiscard]] CgroupUsage usage() const;

  // Before anything is admitted. Each call then gets a cgroup beneath the one that limits memory.
  Result<> make_room_for_calls();
  // Returns the folder of the call's cgroup, or nothing if memory has no cgroup.
  Result<Fd> open_call(std::uint64_t call, CallMemory memory);
  // Its cgroup stays for as long as something runs in it.
  void close_call(std::uint64_t call);

 private:
  struct Folder {
    Fd parent;
    std::string name;
    Fd fd;  // Locked for as long as the folder is in use, which is how others tell it from a stale one.
    bool unified = false;
  };

  static Result<Folder> make_folder(const CgroupPlace& home);

  std::map<std::string, Folder> folders_;  // By the home that each is in.
  PerController<const Folder*> limited_;
  Fd leaf_;                              // On v2, where the inits are if there are calls.
  std::map<std::uint64_t, Fd> commons_;  // By their limit.
  std::map<std::uint64_t, const Fd*> common_of_call_;
  std::set<std::uint64_t> closed_calls_;  // Whose cgroups are still in use.
  std::uint64_t calls_killed_ = 0;        // For memory. v2 also counts these against the run.
};

// The file to which the call's process must write "0". On v2 a write there has the rights of its opener.
Result<Fd> open_procs_of_call(const Fd& folder);
[[nodiscard]] CgroupUsage usage_of_call(const Fd& folder);

// Sets one limit on a cgroup, and reads it back.
Result<> set_limit(const Fd& folder, bool unified, Controller controller, std::uint64_t value);

// The tightest limit on a cgroup and those above it, or 0 if none has one.
[[nodiscard]] std::uint64_t tightest_limit(const CgroupPlace& place, Controller controller);

// With those beneath it. Returns false if a process is still in one.
bool remove_cgroup(int parent, const std::string& name);

// Removes the cgroups that a killed licol left in this home.
void remove_stale_cgroups(const CgroupPlace& home);

}  // namespace licol::sandbox
