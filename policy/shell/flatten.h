// From the tree of a line to its list of commands.
#pragma once

#include <functional>
#include <vector>

#include "policy/shell/parser.h"
#include "policy/shell/syntax.h"

namespace licol::policy::shell {

// Appends each simple command that `is_wanted`, before those that are substituted in it. False if they have
// too many feeders between them.
[[nodiscard]] bool flatten(const Node& script, const std::function<bool(const Node&)>& is_wanted,
                           std::vector<Command>& commands);

}  // namespace licol::policy::shell
