#include "policy/options/ceiling.h"

#include "policy/options/option_table.h"
#include "policy/syntax/text.h"
#include "sandbox/os/text.h"

namespace licol::policy {
namespace {

// One key that the ceiling has.
template <typename Kind>
struct Bound {
  const Kind& key;
  const Layer& ceiling;
  Loaded& loaded;

  [[nodiscard]] tl::unexpected<Error> refuse(std::string_view entry, const Origin& origin) const {
    return past_ceiling(entry, origin, key.dotted(), ceiling.written);
  }
};

// Each of these holds a member of the policy under the ceiling's, by one ceiling rule.

template <typename T>
Result<> hold(const auto& bound, ceiling::Maximum /*rule*/, Setting<T>& setting, const Setting<T>& maximum) {
  if (setting.value < maximum.value) return {};
  if (setting.value > maximum.value && setting.origin.author != Author::stock) {
    bound.loaded.notices.push_back(fmt::format(
        "{}: {} is lowered from {} to {} by the ceiling at {}", describe(setting.origin), bound.key.dotted(),
        to_toml(bound.key, setting.value), to_toml(bound.key, maximum.value), describe(maximum.origin)));
  }
  setting = maximum;
  return {};
}

template <typename T>
Result<> hold(const auto& bound, ceiling::Maximum rule, std::optional<Setting<T>>& limit,
              const std::optional<Setting<T>>& maximum) {
  if (!maximum) return {};
  if (!limit) limit = maximum;
  if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    std::erase_if(limit->value, [&](const std::string& name) { return !contains(maximum->value, name); });
  } else {
    TRY(hold(bound, rule, *limit, *maximum));
    // A stock limit applies only where it can, while the ceiling has to hold.
    if (limit->origin.author == Author::stock) limit->origin = maximum->origin;
  }
  return {};
}

Result<> hold(const auto& /*bound*/, ceiling::Adds rule, auto& list, const auto& added) {
  list.insert(rule.goes_first ? list.begin() : list.end(), added.begin(), added.end());
  return {};
}

Result<> hold(const auto& bound, ceiling::StaysOn /*rule*/, Setting<bool>& is_on,
              const Setting<bool>& must_be) {
  if (!must_be.value) return {};
  if (!is_on.value && is_on.origin.author != Author::stock)
    return bound.refuse(fmt::format("{} = false", bound.key.name), is_on.origin);
  is_on = must_be;
  return {};
}

Result<> hold(const auto& bound, ceiling::OnlyValue /*rule*/, auto& setting, const auto& only) {
  if (!only) return {};
  if (setting && setting->value != only->value) return bound.refuse(bound.key.name, setting->origin);
  setting = only;
  return {};
}

Result<> hold(const auto& /*bound*/, ceiling::Overrides /*rule*/, auto& table, const auto& overriding) {
  for (const auto& [name, value] : overriding) table[name] = value;
  return {};
}

Result<> hold(const auto& bound, ceiling::AllowList /*rule*/, std::vector<Setting<std::string>>& entries,
              const std::vector<Setting<std::string>>& allowed) {
  for (const auto& [entry, origin] : entries) {
    if (std::ranges::count(allowed, entry, &Setting<std::string>::value) == 0)
      return bound.refuse(entry, origin);
  }
  return {};
}

Result<> hold(const auto& bound, ceiling::AllowList /*rule*/,
              std::map<std::string, Setting<std::string>>& table,
              const std::map<std::string, Setting<std::string>>& allowed) {
  for (const auto& [name, entry] : table) {
    if (!allowed.contains(name) || allowed.at(name).value != entry.value)
      return bound.refuse(name, entry.origin);
  }
  return {};
}

// Where the ceiling has the key, or for a table of names, its first entry.
const Origin* origin_in(const Layer& ceiling, const Key& key, bool is_whole_table) {
  const std::string name = is_whole_table ? std::string(key.table) + '.' : key.dotted();
  const auto found = ceiling.written.lower_bound(name);
  return found != ceiling.written.end() &&
                 (is_whole_table ? found->first.starts_with(name) : found->first == name)
             ? &found->second
             : nullptr;
}

Result<> check_is_absent(const Layer& ceiling, const Key& key, ceiling::Forbidden rule, bool is_whole_table) {
  const Origin* origin = origin_in(ceiling, key, is_whole_table);
  if (origin == nullptr) return {};
  return refuse(*origin,
                "a ceiling cannot " + (rule.what.empty() ? "hold " + key.dotted() : std::string(rule.what)),
                std::string(rule.advice));
}

}  // namespace

tl::unexpected<Error> past_ceiling(std::string_view entry, const Origin& origin, const std::string& key,
                                   const std::map<std::string, Origin>& written) {
  const auto bound = written.find(key);
  const std::string where = bound == written.end() ? "" : " at " + describe(bound->second);
  return refuse(origin, fmt::format("{} is past the ceiling that {} sets{}", excerpt(entry), key, where),
                "remove it, or ask the administrator to raise the ceiling");
}

Result<> check_ceiling_keys(const Layer& ceiling) {
  if (!ceiling.extends.empty()) {
    return refuse(ceiling.extends.front().origin,
                  "a ceiling cannot extend a profile, which a user could replace",
                  "write the bounds in this file");
  }
  for (const NameList& list : ceiling.files.lift) {
    for (const NameRule& rule : list.rules()) {
      if (!rule.text.starts_with('!')) continue;
      return refuse(rule.origin, "a ceiling's lift takes no exceptions",
                    "list the name under protect or secret");
    }
  }
  Result<> sound;
  for_each_key(
      [&]<typename Kind, typename Rule>(const Kind& key, auto /*trust*/, Rule rule, const auto& member) {
        if constexpr (std::is_same_v<Rule, ceiling::Forbidden>) {
          constexpr bool kIsWholeTable =
              std::is_same_v<Kind, CredentialKey> || std::is_same_v<Kind, HarnessKey>;
          // Any other empty list would look like a bound that allows nothing.
          if constexpr (kIsWholeTable || std::is_same_v<Kind, ChecksKey>) {
            if (member.empty()) return;
          }
          if (sound) sound = check_is_absent(ceiling, key, rule, kIsWholeTable);
        }
      },
      ceiling);
  return sound;
}

Result<> apply_ceiling(const Layer& ceiling, Loaded& loaded) {
  TRY(check_ceiling_keys(ceiling));
  Policy& policy = loaded.policy;
  policy.bounds = path_bounds_of(ceiling);
  policy.ceiling_limits_resources = ceiling.limits.memory || ceiling.limits.processes || ceiling.limits.cpus;
  Result<> within;
  for_each_key(
      [&]<typename Kind, typename Rule>(const Kind& key, auto /*trust*/, Rule rule, auto& member,
                                        const auto& bound) {
        if (!within) return;
        if constexpr (std::is_same_v<Rule, ceiling::BoundedBy>) {
          within = rule.bound(ceiling, loaded);
        } else if constexpr (!std::is_same_v<Rule, ceiling::Forbidden>) {
          if (origin_in(ceiling, key, false) != nullptr)
            within = hold(Bound<Kind>{key, ceiling, loaded}, rule, member, bound);
        }
      },
      policy, ceiling);
  return within;
}

// What is past these two is refused when it is tried, since rules on commands and calls cannot be compared.
Result<> ceiling::bound_commands(const Layer& ceiling, Loaded& loaded) {
  if (ceiling.written.contains("commands.allow"))
    loaded.policy.commands.bound = {ceiling.commands.allow, ceiling.written.at("commands.allow")};
  return {};
}

Result<> ceiling::bound_calls(const Layer& ceiling, Loaded& loaded) {
  if (ceiling.written.contains("calls.allow"))
    loaded.policy.calls.bound = {ceiling.calls.allow, ceiling.written.at("calls.allow")};
  return {};
}

}  // namespace licol::policy
