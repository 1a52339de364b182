// The cgroups beneath which this process may make its own.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "sandbox/cgroup/limits.h"
#include "sandbox/cgroup/locate.h"
#include "sandbox/os/fd.h"

namespace licol::sandbox {

class CgroupHome {
 public:
  // `processes` are licol's own, this one included. On v1 nothing moves. On v2 a cgroup with processes in it
  // cannot hand out controllers, so they move to a leaf of a cgroup that is theirs alone.
  explicit CgroupHome(std::vector<pid_t> processes);
  CgroupHome(const CgroupHome&) = delete;
  CgroupHome& operator=(const CgroupHome&) = delete;
  ~CgroupHome();

  // The error says why this controller is not to be had.
  [[nodiscard]] const Result<CgroupPlace>& place_of(Controller controller) const {
    return places_[controller];
  }

 private:
  void locate_all();
  Result<> claim_unified(std::string folder);
  [[nodiscard]] bool is_ours_alone(const std::string& folder) const;

  std::vector<pid_t> processes_;
  PerController<Result<CgroupPlace>> places_;
  std::string borrowed_;  // A v2 cgroup that was not made for us, to be left as it was found.
};

}  // namespace licol::sandbox
