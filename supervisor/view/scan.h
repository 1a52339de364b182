// One walk over the granted trees, for the names that the policy guards.
#pragma once

#include <map>
#include <set>

#include "policy/policy.h"
#include "supervisor/view/grants.h"

namespace licol::view {

constexpr int kMaxFolderDepth = 256;

struct Findings {
  std::set<std::string> protected_paths;
  std::set<std::string> secrets;
  std::set<std::string> tracked_secrets;  // Secret names that git tracks, masked or not.
  std::set<std::string> changed_secrets;  // Masked only because they differ from what git tracks.
  // Sockets that the host listens on, and folders that cannot be listed and so may hold anything.
  std::set<std::string> unsafe;
  std::map<std::string, std::string> repository_of;  // The top level above each secret that has one.
};

[[nodiscard]] Result<Findings> scan(const policy::Policy& policy, const Layout& layout,
                                    const std::vector<Tree>& trees);

}  // namespace licol::view
