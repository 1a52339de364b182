#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

namespace licol::test {

bool host_has_cgroup_v2();

// The folder of the process's cgroup in each hierarchy that has memory, pids or cpu.
std::set<std::string> cgroups_of(pid_t process);

// A place to start licol in, where it can have cgroups. On v1, new cgroups beneath this process's own. On v2
// licol asks systemd for a scope, which an ordinary user's manager grants only to a process in that user's
// slice.
class OwnCgroups {
 public:
  OwnCgroups(const std::string& name, std::optional<uid_t> delegated_to);
  OwnCgroups(const OwnCgroups&) = delete;
  OwnCgroups& operator=(const OwnCgroups&) = delete;
  ~OwnCgroups();

  // For a child, while it is still root.
  void enter() const;

  // Both are empty on v2.
  [[nodiscard]] const std::vector<std::string>& folders() const { return folders_; }
  [[nodiscard]] std::set<std::string> children() const;

 private:
  std::optional<uid_t> delegated_to_;
  std::vector<std::string> folders_;
};

}  // namespace licol::test
