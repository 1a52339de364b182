// What the policy, or a person, said to one thing that a jail tried.
#pragma once

#include <string>
#include <vector>

#include "policy/decide.h"
#include "supervisor/host/lineage.h"

namespace licol::journal {

// On whose behalf a process acts.
struct Actor {
  std::uint64_t step = 0;  // 0 for none.
  bool is_harness = false;
  bool owns_screen = false;  // An explanation would spoil what it has drawn.
};

struct Decision {
  std::string action;
  std::string target;
  std::string rule;
  policy::Origin origin;
  std::string reason;
  policy::Remedy remedy;
  std::vector<std::string> command;      // The words of the target, for "exec".
  std::optional<JailedProcess> process;  // For "read".
  Actor actor;
};

// "read", "write", "reach" or "run".
[[nodiscard]] inline std::string verb_of(const std::string& action) {
  return action == "net" ? "reach" : action == "exec" ? "run" : action;
}

}  // namespace licol::journal
