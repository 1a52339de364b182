#include "policy/decide.h"

#include <algorithm>

#include "policy/paths.h"
#include "policy/wildcard.h"

namespace licol::policy {
namespace {

struct Grant {
  std::string_view tree;
  Decision decision;
};

Grant allowed_by(const PathGrant& grant) {
  return {grant.value, {Verdict::allow, grant.value, grant.origin}};
}

Grant grant_in_workspace(const Policy& policy, const Action& action) {
  const Setting<Access>& workspace = policy.files.workspace;
  if (action.access == Access::read || workspace.value == Access::write) {
    return {policy.workspace, {Verdict::allow, "workspace", workspace.origin}};
  }
  // A writable folder above a read-only workspace does not open it.
  for (const PathGrant& grant : policy.files.write) {
    if (is_within(grant.value, policy.workspace) && is_within(action.entry.path, grant.value))
      return allowed_by(grant);
  }
  return {policy.workspace, {Verdict::deny, "workspace", workspace.origin}};
}

Grant grant_elsewhere(const Files& files, const Action& action) {
  const std::string_view path = action.entry.path;
  for (const auto* grants : {&files.write, &files.sockets, &files.devices, &files.read}) {
    if (grants == &files.read && action.access == Access::write) continue;
    for (const PathGrant& grant : *grants) {
      if (is_within(path, grant.value) || (grants == &files.devices && wildcard_match(grant.value, path))) {
        return allowed_by(grant);
      }
    }
  }
  return {};
}

}  // namespace

Decision decide(const Policy& policy, const Action& action) {
  Entry entry = action.entry;
  const Grant grant = is_within(entry.path, policy.workspace) ? grant_in_workspace(policy, action)
                                                              : grant_elsewhere(policy.files, action);
  if (grant.decision.verdict == Verdict::deny) return grant.decision;
  if (entry.tree.empty()) entry.tree = grant.tree;

  const bool writes = action.access == Access::write;
  const NameVerdict name = judge_path(policy, entry);
  if (name.guard == Guard::secret || (name.guard == Guard::protect && writes)) {
    return {Verdict::deny, name.rule->text, name.rule->origin};
  }
  if (writes && std::find(policy.sources.begin(), policy.sources.end(), entry.path) != policy.sources.end()) {
    return {Verdict::deny, "policy file", {std::string(entry.path)}};
  }
  return grant.decision;
}

Variables jail_variables(const Policy& policy, const Variables& host) {
  const auto& pass = policy.environment.pass;
  Variables variables;
  for (const auto& variable : host) {
    const auto names_it = [&](const auto& pattern) { return wildcard_match(pattern.value, variable.first); };
    if (std::any_of(pass.begin(), pass.end(), names_it)) variables.insert(variable);
  }
  for (const auto& [name, setting] : policy.environment.set) variables[name] = setting.value;
  return variables;
}

}  // namespace licol::policy
