#include "supervisor/run/run_mode.h"

#include "sandbox/os/text.h"
#include "supervisor/host/resolve.h"

namespace licol {

std::vector<std::string> scripts_in_workspace(const std::vector<policy::Hook>& hooks,
                                              const std::string& workspace) {
  std::vector<std::string> scripts;
  for (const policy::Hook& hook : hooks) {
    for (const std::string& script : hook.scripts)
      scripts.insert(scripts.end(), {script, resolve_as_far_as_possible(script).path});
  }
  std::erase_if(scripts, [&](const std::string& script) { return !is_within(script, workspace); });
  return scripts;
}

}  // namespace licol
