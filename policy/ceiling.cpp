#include "policy/ceiling.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <type_traits>

#include <fmt/core.h>

#include "policy/decide.h"
#include "policy/keys.h"
#include "policy/paths.h"
#include "policy/text.h"
#include "policy/wildcard.h"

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
  return std::any_of(bound.begin(), bound.end(),
                     [entry](const auto& outer) { return covers(outer.value, entry); });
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

Result<void> bound_paths(const Layer& ceiling, Policy& policy) {
  policy.bounds.origins = ceiling.written;
  policy.bounds.read_only_workspace = ceiling.files.workspace.value == Access::read;
  for (const BoundedPaths& row : kBoundedPaths) {
    if (ceiling.written.contains(row.key)) policy.bounds.*row.bound = ceiling.files.*row.grants;
  }
  for (const BoundedPaths& row : kBoundedPaths) {
    std::erase_if(policy.files.*row.grants, [&](const PathGrant& grant) {
      return grant.origin.author == Author::stock && !check_ceiling(policy, row.kind, grant);
    });
    for (const PathGrant& grant : policy.files.*row.grants) {
      if (auto within = check_ceiling(policy, row.kind, grant); !within) return within;
    }
  }
  for (const auto& [path, source] : policy.files.substitute) {
    if (auto within = check_ceiling(policy, GrantKind::read, source); !within) return within;
  }
  return {};
}

// Patterns cannot be compared in general, so a lift has to repeat one of the ceiling's or lie in its folder.
bool may_lift(const Layer& ceiling, const std::string& pattern) {
  if (pattern.starts_with('!')) return true;
  if (ceiling.files.lift.empty()) return false;
  const auto& rules = ceiling.files.lift.front().rules();
  return std::any_of(rules.begin(), rules.end(), [&pattern](const NameRule& bound) {
    return bound.text == "*" || bound.text == pattern ||
           (bound.text.ends_with('/') && pattern.starts_with(bound.text));
  });
}

Result<void> bound_lifts(const Layer& ceiling, const Files& files) {
  for (const auto& [name, origin] : files.reveal) {
    // A ceiling that keeps secrets from being lifted is not got round by this key.
    const std::string bound = ceiling.written.contains("files.reveal") ? "files.reveal" : "files.lift";
    if (ceiling.written.contains(bound) && !any_covers(ceiling.files.reveal, name))
      return past_ceiling(name, origin, bound, ceiling.written);
  }
  const std::string key = "files.lift";
  if (!ceiling.written.contains(key)) return {};
  for (const NameList& list : files.lift) {
    for (const NameRule& rule : list.rules()) {
      if (!may_lift(ceiling, rule.text)) return past_ceiling(rule.text, rule.origin, key, ceiling.written);
    }
  }
  return {};
}

Result<void> bound_variables(const Layer& ceiling, Environment& environment, HarnessTable& harness) {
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
  for (const auto& [name, setting] : environment.set) {
    if (!any_covers(bound, name)) return past_ceiling(name, setting.origin, key, ceiling.written);
  }
  return {};
}

template <typename Kind, typename T>
void lower(const Kind& key, Setting<T>& setting, const Setting<T>& maximum,
           std::vector<std::string>& notices) {
  if (setting.value < maximum.value) return;
  if (setting.value > maximum.value && setting.origin.author != Author::stock) {
    notices.push_back(fmt::format("{}: {} is lowered from {} to {} by the ceiling at {}",
                                  describe(setting.origin), key.dotted(), spell(key, setting.value),
                                  spell(key, maximum.value), describe(maximum.origin)));
  }
  setting = maximum;
}

template <typename Kind, typename T>
void cap(const Kind& key, std::optional<Setting<T>>& limit, const std::optional<Setting<T>>& maximum,
         std::vector<std::string>& notices) {
  if (!maximum) return;
  if (!limit) limit = maximum;
  lower(key, *limit, *maximum, notices);
  // A stock limit applies only where it can, while the ceiling has to hold.
  if (limit->origin.author == Author::stock) limit->origin = maximum->origin;
}

void bound_commands(const Layer& ceiling, Loaded& loaded) {
  Commands& commands = loaded.policy.commands;
  const Commands& bound = ceiling.commands;
  if (ceiling.written.contains("commands.allow"))
    commands.bound = {bound.allow, ceiling.written.at("commands.allow")};
  if (ceiling.written.contains("commands.default"))
    lower(DefaultKey{{"commands", "default"}}, commands.otherwise, bound.otherwise, loaded.notices);
  commands.deny.insert(commands.deny.end(), bound.deny.begin(), bound.deny.end());
  commands.ask.insert(commands.ask.end(), bound.ask.begin(), bound.ask.end());
}

Result<void> bound_approvals(const Layer& ceiling, Loaded& loaded) {
  Approvals& approvals = loaded.policy.approvals;
  const Approvals& bound = ceiling.approvals;
  if (ceiling.written.contains("approvals.mode") && approvals.mode.value > bound.mode.value)
    lower(AskingKey{{"approvals", "mode"}}, approvals.mode, bound.mode, loaded.notices);
  if (bound.command && approvals.command && approvals.command->value != bound.command->value)
    return past_ceiling("command", approvals.command->origin, "approvals.command", ceiling.written);
  if (bound.command) approvals.command = bound.command;
  return {};
}

Result<void> bound_loop(const Layer& ceiling, Loaded& loaded) {
  Loop& loop = loaded.policy.agent.loop;
  const Loop& bound = ceiling.agent.loop;
  if (ceiling.written.contains("agent.mode"))
    lower(ModeKey{{"agent", "mode"}}, loop.mode, bound.mode, loaded.notices);
  if (bound.tools && !loop.tools) loop.tools = bound.tools;
  if (bound.tools)
    std::erase_if(loop.tools->value,
                  [&](const std::string& name) { return std::ranges::count(bound.tools->value, name) == 0; });
  // Or a lower price would lift the limit on cost.
  for (const auto& [model, price] : bound.prices) loop.prices[model] = price;
  for (const PlanStep& step : loaded.policy.plan) {
    Network network{.allow = step.net};
    if (auto within = bound_network(ceiling, network); !within) return within;
  }
  return {};
}

Result<void> bound_setup(const Layer& ceiling, Policy& policy) {
  CallRules& calls = policy.calls;
  if (ceiling.written.contains("calls.allow"))
    calls.bound = {ceiling.calls.allow, ceiling.written.at("calls.allow")};
  calls.deny.insert(calls.deny.end(), ceiling.calls.deny.begin(), ceiling.calls.deny.end());
  calls.ask.insert(calls.ask.begin(), ceiling.calls.ask.begin(), ceiling.calls.ask.end());
  for (const Server& server : policy.agent.servers) {
    if (auto within = bound_own_hosts(ceiling, "network.allow", server.hosts); !within) return within;
    for (const std::string& name : server.variables) {
      if (ceiling.written.contains("environment.pass") && !any_covers(ceiling.environment.pass, name))
        return past_ceiling(name, server.origin, "environment.pass", ceiling.written);
    }
  }
  return {};
}

}  // namespace

tl::unexpected<Error> past_ceiling(std::string_view entry, const Origin& origin, const std::string& key,
                                   const std::map<std::string, Origin>& written) {
  const auto bound = written.find(key);
  const std::string where = bound == written.end() ? "" : " at " + describe(bound->second);
  return refuse(origin, fmt::format("{} is past the ceiling that {} sets{}", excerpt(entry), key, where),
                "remove it, or ask the administrator to raise the ceiling");
}

Result<void> check_ceiling(const Policy& policy, GrantKind kind, const PathGrant& grant) {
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

Result<void> check_ceiling_keys(const Layer& ceiling) {
  if (!ceiling.extends.empty()) {
    return refuse(ceiling.extends.front().origin,
                  "a ceiling cannot extend a profile, which a user could replace",
                  "write the bounds in this file");
  }
  if (const auto set = ceiling.written.find("environment.set"); set != ceiling.written.end()) {
    return refuse(set->second, "a ceiling cannot set variables", "set them in a file in policy.d");
  }
  if (const auto substitute = ceiling.written.find("files.substitute"); substitute != ceiling.written.end()) {
    return refuse(substitute->second, "a ceiling cannot substitute files", "do it in a file in policy.d");
  }
  for (const char* key : {"network.approved", "network.lift", "commands.approved", "commands.lift",
                          "agent.provider", "agent.model", "agent.base_url", "agent.reasoning",
                          "agent.models", "agent.server_hosts", "ci.runner", "ci.fail_on_refusal"}) {
    if (const auto found = ceiling.written.find(key); found != ceiling.written.end())
      return refuse(found->second, fmt::format("a ceiling cannot hold {}", key),
                    "put it in a file in policy.d");
  }
  if (!ceiling.harness.empty()) {
    return refuse(ceiling.harness.begin()->second.origin, "a ceiling cannot describe a harness",
                  "put that in a profile");
  }
  if (!ceiling.verify.commands.empty()) {
    return refuse(ceiling.verify.commands.front().origin, "a ceiling cannot hold checks",
                  "put them in a file in policy.d");
  }
  if (!ceiling.credentials.empty()) {
    return refuse(ceiling.credentials.begin()->second.origin, "a ceiling cannot hold credentials",
                  "put them in a file in policy.d");
  }
  for (const NameList& list : ceiling.files.lift) {
    for (const NameRule& rule : list.rules()) {
      if (!rule.text.starts_with('!')) continue;
      return refuse(rule.origin, "a ceiling's lift takes no exceptions",
                    "list the name under protect or secret");
    }
  }
  return {};
}

Result<void> apply_ceiling(const Layer& ceiling, Loaded& loaded) {
  Policy& policy = loaded.policy;
  if (auto sound = check_ceiling_keys(ceiling); !sound) return sound;
  if (auto within = bound_paths(ceiling, policy); !within) return within;
  if (auto within = bound_lifts(ceiling, policy.files); !within) return within;
  if (auto within = bound_variables(ceiling, policy.environment, policy.harness); !within) return within;
  if (auto within = bound_network(ceiling, policy.network); !within) return within;

  if (auto within = bound_agent(ceiling, policy.agent); !within) return within;
  if (auto within = bound_loop(ceiling, loaded); !within) return within;
  if (auto within = bound_setup(ceiling, policy); !within) return within;
  if (auto within = bound_approvals(ceiling, loaded); !within) return within;
  bound_commands(ceiling, loaded);
  for_each_key(
      [&loaded]<typename Kind>(const Kind& key, auto& member, const auto& bound) {
        if constexpr (std::is_base_of_v<LimitKey, Kind>) {
          cap(key, member, bound, loaded.notices);
        } else if constexpr (std::is_same_v<GuardKey, Kind>) {
          member.insert(member.end(), bound.begin(), bound.end());
        } else if constexpr (std::is_same_v<AccessKey, Kind>) {
          if (bound.value == Access::read) lower(key, member, bound, loaded.notices);
        }
      },
      policy, ceiling);
  if (ceiling.written.contains("files.undo") && ceiling.files.undo.value && !policy.files.undo.value) {
    return past_ceiling("undo = false", policy.files.undo.origin, "files.undo", ceiling.written);
  }
  if (const Setting<bool>& blocks = policy.terminal.block_clipboard;
      ceiling.written.contains("terminal.block_clipboard") && ceiling.terminal.block_clipboard.value &&
      !blocks.value) {
    return past_ceiling("block_clipboard = false", blocks.origin, "terminal.block_clipboard",
                        ceiling.written);
  }
  policy.ceiling_limits_resources = ceiling.limits.memory || ceiling.limits.processes || ceiling.limits.cpus;
  return {};
}

}  // namespace licol::policy
