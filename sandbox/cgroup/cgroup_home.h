// The cgroups beneath which this process may make its own.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "sandbox/cgroup/limits.h"
#include "sandbox/cgroup/locate.h"
#include "sandbox/os/fd.h"

namespace licol::sandbox {

// An error says why that controller is not to be had.
using CgroupPlaces = PerController<Result<CgroupPlace>>;

class CgroupHome {
 public:
  // `processes` are licol's own, this one included. On v1 nothing moves. On v2 a cgroup with processes in it
  // cannot hand out controllers, so they move to a leaf of a cgroup that is theirs alone.
  explicit CgroupHome(std::vector<pid_t> processes);
  CgroupHome(const CgroupHome&) = delete;
  CgroupHome& operator=(const CgroupHome&) = delete;
  ~CgroupHome();

  [[nodiscard]] const CgroupPlaces& places() const { return places_; }

 private:
  void locate_all();
  Result<> claim_unified(std::string folder);
  [[nodiscard]] bool is_ours_alone(const std::string& folder) const;

  std::vector<pid_t> processes_;
  CgroupPlaces places_;
  std::string borrowed_;  // A v2 cgroup that was not made for us, to be left as it was found.
};

}  // namespace licol::sandbox
