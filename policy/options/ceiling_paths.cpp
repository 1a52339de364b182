// The ceiling's bounds on paths, names and variables.
#include "policy/options/ceiling.h"
#include "policy/syntax/wildcard.h"

namespace licol::policy {
namespace {

using Strings = std::vector<Setting<std::string>>;

struct BoundedPaths {
  GrantKind kind;
  const char* key;
  std::vector<PathGrant> Files::*grants;
  std::optional<std::vector<PathGrant>> PathBounds::*bound;
};

// In the order of GrantKind.
constexpr std::array<BoundedPaths, 4> kBoundedPaths{{
    {GrantKind::read, "files.read", &Files::read, &PathBounds::read},
    {GrantKind::write, "files.write", &Files::write, &PathBounds::write},
    {GrantKind::socket, "files.sockets", &Files::sockets, &PathBounds::sockets},
    {GrantKind::device, "files.devices", &Files::devices, &PathBounds::devices},
}};

// A `*` in `inner` can be taken only by a `*` in `outer`, so this also compares two patterns.
bool covers(std::string_view outer, std::string_view inner) {
  const bool comparable = outer.find_first_of("?[") == std::string_view::npos ||
                          inner.find_first_of("*?[") == std::string_view::npos;
  return outer == inner || (comparable && wildcard_match(outer, inner));
}

bool any_covers(const Strings& bound, std::string_view entry) {
  return std::ranges::any_of(bound, [entry](const auto& outer) { return covers(outer.value, entry); });
}

bool holds(const std::optional<std::vector<PathGrant>>& bound, std::string_view path) {
  return bound && std::any_of(bound->begin(), bound->end(),
                              [path](const PathGrant& folder) { return is_within(path, folder.value); });
}

// The ceiling's key that a read or write grant goes past, or null.
const char* key_passed_by_tree(const Policy& policy, bool writes, std::string_view path) {
  const PathBounds& bounds = policy.bounds;
  if (holds(bounds.write, path)) return nullptr;
  if (is_within(path, policy.workspace))
    return writes && bounds.read_only_workspace ? "files.workspace" : nullptr;
  if (writes && bounds.write) return "files.write";
  // What a jail can write it can read, so a bound on reading alone binds both.
  return bounds.read && !holds(bounds.read, path) ? "files.read" : nullptr;
}

Result<> bound_grants(Policy& policy, GrantKind kind) {
  std::vector<PathGrant>& grants = policy.files.*kBoundedPaths.at(static_cast<std::size_t>(kind)).grants;
  std::erase_if(grants, [&](const PathGrant& grant) {
    return grant.origin.author == Author::stock && !check_ceiling(policy, kind, grant);
  });
  for (const PathGrant& grant : grants) TRY(check_ceiling(policy, kind, grant));
  return {};
}

// Patterns cannot be compared in general, so a lift has to repeat one of the ceiling's or lie in its folder.
bool may_lift(const Layer& ceiling, const std::string& pattern) {
  if (pattern.starts_with('!')) return true;
  if (ceiling.files.lift.empty()) return false;
  const auto& rules = ceiling.files.lift.front().rules();
  return std::ranges::any_of(rules, [&pattern](const NameRule& bound) {
    return bound.text == "*" || bound.text == pattern ||
           (bound.text.ends_with('/') && pattern.starts_with(bound.text));
  });
}

}  // namespace

PathBounds path_bounds_of(const Layer& ceiling) {
  PathBounds bounds{.read_only_workspace = ceiling.files.workspace.value == Access::read,
                    .origins = ceiling.written};
  for (const BoundedPaths& row : kBoundedPaths) {
    if (ceiling.written.contains(row.key)) bounds.*row.bound = ceiling.files.*row.grants;
  }
  return bounds;
}

Result<> check_ceiling(const Policy& policy, GrantKind kind, const PathGrant& grant) {
  const char* passed = nullptr;
  if (kind == GrantKind::read || kind == GrantKind::write) {
    passed = key_passed_by_tree(policy, kind == GrantKind::write, grant.value);
  } else {
    const BoundedPaths& row = kBoundedPaths.at(static_cast<std::size_t>(kind));
    const auto& bound = policy.bounds.*row.bound;
    if (bound && !holds(bound, grant.value) && !any_covers(*bound, grant.value)) passed = row.key;
  }
  if (passed == nullptr) return {};
  return past_ceiling(grant.value, grant.origin, passed, policy.bounds.origins);
}

namespace ceiling {

Result<> bound_workspace(const Layer& ceiling, Loaded& loaded) {
  const auto written = ceiling.written.find("files.workspaces");
  const std::string& workspace = loaded.policy.workspace;
  if (written == ceiling.written.end() || holds(ceiling.files.workspaces, workspace)) return {};
  return refuse(written->second,
                fmt::format("the workspace {} is outside the folders of files.workspaces", workspace),
                "work in one of those, or ask the administrator to add this one");
}

Result<> bound_reads(const Layer& /*ceiling*/, Loaded& loaded) {
  for (const auto& [path, source] : loaded.policy.files.substitute)
    TRY(check_ceiling(loaded.policy, GrantKind::read, source));
  return bound_grants(loaded.policy, GrantKind::read);
}

Result<> bound_writes(const Layer& /*ceiling*/, Loaded& loaded) {
  return bound_grants(loaded.policy, GrantKind::write);
}

Result<> bound_sockets(const Layer& /*ceiling*/, Loaded& loaded) {
  return bound_grants(loaded.policy, GrantKind::socket);
}

Result<> bound_devices(const Layer& /*ceiling*/, Loaded& loaded) {
  return bound_grants(loaded.policy, GrantKind::device);
}

Result<> bound_reveals(const Layer& ceiling, Loaded& loaded) {
  const Files& files = loaded.policy.files;
  for (const auto& [name, origin] : files.reveal) {
    // A ceiling that keeps secrets from being lifted is not got round by this key.
    const std::string bound = ceiling.written.contains("files.reveal") ? "files.reveal" : "files.lift";
    if (ceiling.written.contains(bound) && !any_covers(ceiling.files.reveal, name))
      return past_ceiling(name, origin, bound, ceiling.written);
  }
  return {};
}

Result<> bound_lifts(const Layer& ceiling, Loaded& loaded) {
  const Files& files = loaded.policy.files;
  const std::string key = "files.lift";
  if (!ceiling.written.contains(key)) return {};
  for (const NameList& list : files.lift) {
    for (const NameRule& rule : list.rules()) {
      if (!may_lift(ceiling, rule.text)) return past_ceiling(rule.text, rule.origin, key, ceiling.written);
    }
  }
  return {};
}

Result<> bound_variables(const Layer& ceiling, Loaded& loaded) {
  Environment& environment = loaded.policy.environment;
  HarnessTable& harness = loaded.policy.harness;
  const std::string key = "environment.pass";
  if (!ceiling.written.contains(key)) return {};
  const Strings& bound = ceiling.environment.pass;
  Strings kept;
  for (const auto& name : environment.pass) {
    if (any_covers(bound, name.value)) {
      kept.push_back(name);
    } else if (name.origin.author == Author::stock) {
      std::copy_if(bound.begin(), bound.end(), std::back_inserter(kept),
                   [&name](const auto& narrower) { return covers(name.value, narrower.value); });
    } else {
      return past_ceiling(name.value, name.origin, key, ceiling.written);
    }
  }
  environment.pass = std::move(kept);
  if (harness.contains("pass"))
    std::erase_if(harness["pass"].value, [&](const std::string& name) { return !any_covers(bound, name); });
  UserSetup& setup = loaded.policy.setup;
  std::erase_if(setup.variables, [&](const auto& name) { return !any_covers(bound, name.value); });
  std::erase_if(setup.folders, [&](const auto& moved) { return !any_covers(bound, moved.first); });
  std::erase_if(environment.set, [&](const auto& set) {
    return set.second.origin.author == Author::stock && !any_covers(bound, set.first);
  });
  for (const auto& [name, setting] : environment.set) {
    if (!any_covers(bound, name)) return past_ceiling(name, setting.origin, key, ceiling.written);
  }
  for (const McpServer& server : loaded.policy.agent.servers) {
    for (const std::string& name : server.variables) {
      if (!any_covers(bound, name)) return past_ceiling(name, server.origin, key, ceiling.written);
    }
  }
  return {};
}

}  // namespace ceiling
}  // namespace licol::policy
