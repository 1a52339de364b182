// What bash made of a line, to hold dash's reading of it against.
#pragma once

#include <cstddef>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/shell/syntax.h"

namespace licol::policy::shell {

class BashReading {
 public:
  // `script` has to outlive it.
  BashReading(const Node& script, std::size_t line_size);

  // True if dash would run a command that bash would not, debris aside.
  [[nodiscard]] bool lacks_any_of(const Node& dash_script) const;

  // True for what dash makes of bash's own syntax in an ordinary line: `[[ -f a`, `i++`, `n > 1`, `a+=b`.
  [[nodiscard]] bool is_debris(const Node& command) const;

 private:
  [[nodiscard]] bool has(const Node& command) const;

  std::set<std::pair<std::size_t, std::string_view>> commands_;  // Where each ends, and its spelling.
  std::vector<Node::Kind> surroundings_;                         // For each byte of the line.
};

}  // namespace licol::policy::shell
