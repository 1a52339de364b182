// Turns the workspace and the policy's paths into mounts.
#pragma once

#include "policy/model/policy.h"
#include "supervisor/host/notify.h"
#include "supervisor/view/layout.h"

namespace licol::view {

// A file or folder of the host to which the name rules apply.
struct GrantedTree {
  std::string path;
  // The path by which the rules know it. A worktree's git folder stands in for the workspace's `.git`.
  std::string known_as = path;
  // Only the names at its top are judged: an installed toolchain, which is too large to walk, or a key's
  // folder.
  bool shallow = false;
};

// Where the stock rules start to look for dependency folders.
[[nodiscard]] std::string rules_root_of(const GrantedTree& tree, const std::string& workspace);

// `off_limits` are licol's own folders, inside which nothing is granted.
Result<std::vector<GrantedTree>> add_grants(Layout& layout, const policy::Policy& policy,
                                            const std::optional<std::string>& outside_git_folder,
                                            const std::vector<std::string>& off_limits, const Notify& notify);

// The first link on the way that a jail could have made: one in the workspace or in a writable tree.
[[nodiscard]] const Link* link_made_by_a_jail(const Resolved& resolved, const Layout& layout,
                                              const std::string& workspace);

}  // namespace licol::view
