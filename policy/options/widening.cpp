#include "policy/options/widening.h"

#include <set>

#include <fmt/format.h>

#include "policy/network/net_syntax.h"
#include "policy/options/option_table.h"
#include "policy/syntax/text.h"
#include "sandbox/os/text.h"

namespace licol::policy {
namespace {

using Entries = std::set<std::string>;
using Strings = std::vector<Setting<std::string>>;
using Lists = std::vector<NameList>;
using Values = std::map<std::string, Setting<std::string>>;

std::string entry_of(const Key& key, const std::string& value) {
  return fmt::format("{} = {}", key.dotted(), value);
}

// Each of these describes all that a member holds. The user's trust is stored by these very words.

void describe_all(const Key& key, const Strings& strings, Entries& entries) {
  for (const auto& string : strings) entries.insert(entry_of(key, quote(string.value)));
}

void describe_all(const Key& key, const CommandEntries& rules, Entries& entries) {
  for (const auto& rule : rules) entries.insert(entry_of(key, quote(rule.value.rule)));
}

void describe_all(const Key& key, const Lists& lists, Entries& entries) {
  for (const NameList& list : lists) {
    std::vector<std::string> patterns;
    bool has_exception = false;
    for (const NameRule& rule : list.rules()) {
      patterns.push_back(quote(rule.text));
      has_exception = has_exception || rule.text.starts_with('!');
    }
    // Then the order is part of the meaning.
    if (has_exception) patterns = {fmt::format("[{}]", fmt::join(patterns, ", "))};
    for (const std::string& pattern : patterns) entries.insert(entry_of(key, pattern));
  }
}

void describe_all(const Key& key, const Values& values, Entries& entries) {
  for (const auto& [name, value] : values)
    entries.insert(fmt::format("{}.{} = {}", key.dotted(), quote(name), quote(value.value)));
}

void describe_all(const SetKey& key, const Values& values, Entries& entries) {
  for (const auto& [name, value] : values)
    entries.insert(fmt::format("{}.{} = {}", key.dotted(), name, quote(value.value)));
}

void describe_all(const Key& key, const std::map<std::string, Strings>& lists, Entries& entries) {
  for (const auto& [name, strings] : lists) describe_all(Key{key.dotted(), quote(name)}, strings, entries);
}

void describe_all(const PricesKey& key, const std::map<std::string, Setting<Price>>& prices,
                  Entries& entries) {
  for (const auto& [model, price] : prices)
    entries.insert(fmt::format("{}.{} = {}", key.dotted(), quote(model), to_toml(key, price.value)));
}

void describe_all(const Key& /*key*/, const HarnessTable& table, Entries& entries) {
  for (const auto& [name, words] : table)
    entries.insert(fmt::format("harness.{} = {}", name, harness_to_toml(name, words.value)));
}

void describe_all(const Key& key, const std::map<std::string, Credential>& credentials, Entries& entries) {
  for (const auto& [name, credential] : credentials) {
    for (const auto& host : credential.hosts)
      entries.insert(fmt::format("{}.{}: {} goes to {}", key.table, name, quote(credential.source()),
                                 quote(host.value)));
  }
}

template <typename Kind, typename T>
void describe_all(const Kind& key, const Setting<T>& setting, Entries& entries) {
  if (!setting.origin.file.empty()) entries.insert(entry_of(key, to_toml(key, setting.value)));
}

template <typename Kind, typename T>
void describe_all(const Kind& key, const std::optional<Setting<T>>& setting, Entries& entries) {
  if (setting) entries.insert(entry_of(key, to_toml(key, setting->value)));
}

// Each of these takes out of a project's member what its trust rule says would widen `in_force`.

void take(const Key& /*key*/, trust::Tightens /*rule*/, auto& /*member*/, const auto& /*in_force*/,
          Entries& /*entries*/) {}

// `for_each_question` deals with these.
void take(const Key& /*key*/, trust::Asks /*rule*/, auto& /*member*/, const auto& /*in_force*/,
          Entries& /*entries*/) {}

void take(const auto& key, trust::Widens /*rule*/, auto& member, const auto& /*in_force*/, Entries& entries) {
  describe_all(key, member, entries);
  member = {};
}

void take(const SwitchKey& key, trust::WidensIfOff /*rule*/, Setting<bool>& is_on,
          const Setting<bool>& in_force, Entries& entries) {
  if (!is_on.value && in_force.value) take(key, trust::Widens{}, is_on, in_force, entries);
}

template <typename Level>
void take(const auto& key, trust::WidensIfRaised /*rule*/, Setting<Level>& level,
          const Setting<Level>& in_force, Entries& entries) {
  if (level.value > in_force.value) take(key, trust::Widens{}, level, in_force, entries);
}

template <typename T>
void take(const auto& key, trust::WidensIfRaised /*rule*/, std::optional<Setting<T>>& limit,
          const std::optional<Setting<T>>& in_force, Entries& entries) {
  if (!limit || !in_force) return;
  if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    const std::string whole = to_toml(key, limit->value);
    if (std::erase_if(limit->value,
                      [&](const std::string& name) { return !contains(in_force->value, name); }) > 0)
      entries.insert(entry_of(key, whole));
  } else if (limit->value > in_force->value) {
    take(key, trust::Widens{}, limit, in_force, entries);
  }
}

// It opens more than any default does.
bool reaches_past_defaults(const std::string& question) {
  const NetRule rule = parse_net_rule({question}).value();
  return rule.spells_port || class_of_address(rule.host);
}

// Calls `visit` with each question's origin and its entry, which is empty if the question opens nothing.
void for_each_question(Layer& layer, const Policy& in_force, const auto& visit) {
  for (auto& [entry, origin] : layer.commands.ask) {
    const bool opens = in_force.commands.otherwise.value == Verdict::deny;
    visit(origin, opens ? "commands.ask = " + quote(entry.rule) : "");
  }
  for (auto& [rule, origin] : layer.network.ask) {
    const bool opens = in_force.network.otherwise.value == Verdict::deny || reaches_past_defaults(rule);
    visit(origin, opens ? "network.ask = " + quote(rule) : "");
  }
}

// By repeating a denial, a project must not become its author.
void keep_earlier_denials(Layer& layer, const Policy& in_force) {
  const auto keep = [](Setting<Verdict>& own, const Setting<Verdict>& earlier) {
    if (own.value == Verdict::deny && earlier.value == Verdict::deny) own.origin = {};
  };
  keep(layer.commands.otherwise, in_force.commands.otherwise);
  keep(layer.network.otherwise, in_force.network.otherwise);
}

}  // namespace

std::vector<std::string> remove_widening(Layer& layer, const Policy& in_force) {
  Entries entries;
  for_each_key([&entries](const auto& key, auto trust, auto /*ceiling*/, auto& member,
                          const auto& current) { take(key, trust, member, current, entries); },
               layer, in_force);
  keep_earlier_denials(layer, in_force);
  // A question opens what the default denies, so until it is trusted it holds only where a rule allows.
  for_each_question(layer, in_force, [&](Origin& origin, const std::string& entry) {
    if (!entry.empty()) entries.insert(entry);
    origin.author = Author::untrusted;
  });
  return {entries.begin(), entries.end()};
}

Layer as_trusted(Layer layer, const Policy& in_force) {
  for_each_question(layer, in_force, [](Origin& origin, const std::string& entry) {
    if (entry.empty()) origin.author = Author::untrusted;
  });
  keep_earlier_denials(layer, in_force);
  return layer;
}

void let_questions_open_own_defaults(Policy& policy) {
  const auto admit = [](Origin& question, const Origin& denial) {
    if (question.author == Author::untrusted && denial.author == Author::project &&
        question.file == denial.file)
      question.author = Author::project;
  };
  for (auto& [entry, origin] : policy.commands.ask) admit(origin, policy.commands.otherwise.origin);
  for (auto& [rule, origin] : policy.network.ask) {
    if (!reaches_past_defaults(rule)) admit(origin, policy.network.otherwise.origin);
  }
}

bool sort_by_trust(Widening widening, const Context& context, Loaded& loaded) {
  const bool trusted = context.is_trusted && context.is_trusted(widening);
  (trusted ? loaded.trusted : loaded.untrusted).push_back(std::move(widening));
  return trusted;
}

}  // namespace licol::policy
