// The shells that the shim covers, and what becomes of a harness's call to one.
#pragma once

#include "policy/model/harness.h"
#include "supervisor/host/account.h"
#include "supervisor/journal/log/step.h"
#include "supervisor/view/layout.h"

namespace licol::wrap {

struct Shells {
  std::set<std::string> paths;
  bool starts_by_script = false;  // The harness's program is a shell script.
  // As each jail starts.
  Variables of_harness;
  Variables of_tools;
  std::vector<std::string> stand_ins;  // For the harness's keys.

  // What the harness has added stays. What it alone was given goes.
  [[nodiscard]] std::vector<std::string> environment_for(const policy::Harness& harness,
                                                         const Variables& asked) const;
};

// Those in the system's folders and on this PATH, past any links.
[[nodiscard]] std::set<std::string> find_shells(const view::Layout& layout, const std::string& path);
[[nodiscard]] bool is_shell_script(const std::string& program);

// Whether it is a chore, and which part of it was typed. Whatever has no known shape was typed, as a whole.
[[nodiscard]] journal::StepStart recognize(const policy::Harness& harness,
                                           const std::vector<std::string>& words, const Variables& asked);

}  // namespace licol::wrap
