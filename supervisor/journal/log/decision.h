// What the policy, or a person, said to one thing that a jail tried.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "policy/model/decision.h"
#include "supervisor/host/process_info.h"

namespace licol {

// `call` is the model's call of an MCP tool, a sub-agent or a skill.
enum class Action : std::uint8_t { read, write, net, exec, call, ssh };

// As the journal spells it.
[[nodiscard]] constexpr const char* name_of(Action action) {
  return std::array{"read", "write", "net", "exec", "call", "ssh"}.at(static_cast<std::size_t>(action));
}

}  // namespace licol

namespace licol::journal {

// On whose behalf a process acts.
struct Actor {
  std::uint64_t step = 0;  // 0 for none.
  bool is_harness = false;
  bool owns_screen = false;  // An explanation would spoil what it has drawn.
};

struct Decision {
  Action action = Action::read;
  std::string target;
  std::string rule;
  policy::Origin origin;
  std::string reason;
  policy::Remedy remedy;
  std::vector<std::string> command;      // The words of the target, for "exec".
  std::optional<JailedProcess> process;  // For "read".
  Actor actor;
};

// For a message, from the name of an action.
[[nodiscard]] inline std::string verb_of(const std::string& action) {
  return action == "net"    ? "reach"
         : action == "exec" ? "run"
         : action == "ssh"  ? "use your ssh key for"
                            : action;
}

}  // namespace licol::journal
