#include "policy/files/grants.h"

#include <algorithm>

#include "policy/syntax/wildcard.h"
#include "sandbox/os/text.h"

namespace licol::policy {

std::optional<PathGrant> grant_for(const Policy& policy, Access access, std::string_view path) {
  const Files& files = policy.files;
  const bool is_in_workspace = is_within(path, policy.workspace);
  if (is_in_workspace && (access == Access::read || files.workspace.value == Access::write))
    return PathGrant{"workspace", files.workspace.origin};
  for (const auto* grants : {&files.write, &files.sockets, &files.devices, &files.read}) {
    if (grants == &files.read && access == Access::write) continue;
    for (const PathGrant& grant : *grants) {
      // A writable folder above a read-only workspace does not open it.
      if (is_in_workspace && !is_within(grant.value, policy.workspace)) continue;
      if (is_within(path, grant.value) || (grants == &files.devices && wildcard_match(grant.value, path)))
        return grant;
    }
  }
  return std::nullopt;
}

Variables jail_variables(const Policy& policy, const Variables& host) {
  const auto& pass = policy.environment.pass;
  Variables variables;
  for (const auto& variable : host) {
    const auto names_it = [&](const auto& pattern) { return wildcard_match(pattern.value, variable.first); };
    if (std::ranges::any_of(pass, names_it)) variables.insert(variable);
  }
  for (const auto& [name, setting] : policy.environment.set) variables[name] = setting.value;
  return variables;
}

}  // namespace licol::policy
