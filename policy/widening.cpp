#include "policy/widening.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "policy/harness.h"
#include "policy/keys.h"
#include "policy/net_syntax.h"
#include "policy/text.h"

namespace licol::policy {
namespace {

using Entries = std::set<std::string>;
using Strings = std::vector<Setting<std::string>>;
using Lists = std::vector<NameList>;
using Values = std::map<std::string, Setting<std::string>>;

// Paths, variables, hosts and ports. Also checks, which run unasked and can turn a failure into a pass.
void take(const Key& key, Strings& strings, const Strings& /*in_force*/, Entries& entries) {
  for (const auto& string : strings)
    entries.insert(fmt::format("{} = {}", key.dotted(), quote(string.value)));
  strings.clear();
}

void take(const RefuseKey& /*key*/, Strings& /*rules*/, const Strings& /*in_force*/, Entries& /*entries*/) {}

void take(const CallsKey& key, Strings& rules, const Strings& in_force, Entries& entries) {
  if (key.verdict == Verdict::allow) take(Key{key.table, key.name}, rules, in_force, entries);
}

void take(const ServerHostsKey& key, std::map<std::string, Strings>& hosts,
          const std::map<std::string, Strings>& /*in_force*/, Entries& entries) {
  for (auto& [server, rules] : std::exchange(hosts, {}))
    take(Key{key.dotted(), quote(server)}, rules, {}, entries);
}

void take(const HarnessKey& /*key*/, HarnessTable& table, const HarnessTable& /*in_force*/,
          Entries& entries) {
  for (const auto& [name, words] : table)
    entries.insert(fmt::format("harness.{} = {}", name, spell_harness(name, words.value)));
  table.clear();
}

void take(const CommandsKey& key, CommandEntries& rules, const CommandEntries& /*in_force*/,
          Entries& entries) {
  if (key.verdict != Verdict::allow) return;
  for (const auto& rule : rules) entries.insert(fmt::format("{} = {}", key.dotted(), quote(rule.value.rule)));
  rules.clear();
}

void take(const ReviewerKey& key, std::optional<Setting<std::vector<std::string>>>& command,
          const std::optional<Setting<std::vector<std::string>>>& /*in_force*/, Entries& entries) {
  if (command) entries.insert(fmt::format("{} = {}", key.dotted(), spell(key, command->value)));
  command.reset();
}

void take(const GuardKey& /*key*/, Lists& /*lists*/, const Lists& /*in_force*/, Entries& /*entries*/) {}

void take(const LiftKey& key, Lists& lists, const Lists& /*in_force*/, Entries& entries) {
  for (const NameList& list : lists) {
    std::vector<std::string> patterns;
    bool has_exception = false;
    for (const NameRule& rule : list.rules()) {
      patterns.push_back(quote(rule.text));
      has_exception = has_exception || rule.text.starts_with('!');
    }
    if (has_exception) {  // Then the order is part of the meaning.
      entries.insert(fmt::format("{} = [{}]", key.dotted(), fmt::join(patterns, ", ")));
      continue;
    }
    for (const std::string& pattern : patterns) entries.insert(fmt::format("{} = {}", key.dotted(), pattern));
  }
  lists.clear();
}

// The workspace's access, the defaults and who is asked, whose greater values are the wider.
template <typename Kind, typename Level>
void take(const Kind& key, Setting<Level>& level, const Setting<Level>& in_force, Entries& entries) {
  if (level.origin.file.empty() || level.value <= in_force.value) return;
  entries.insert(fmt::format("{} = {}", key.dotted(), spell(key, level.value)));
  level = {};
}

void take(const ProxyKey& key, std::optional<Setting<std::string>>& proxy,
          const std::optional<Setting<std::string>>& /*in_force*/, Entries& entries) {
  if (proxy) entries.insert(fmt::format("{} = {}", key.dotted(), quote(proxy->value)));
  proxy.reset();
}

// Each chooses where the conversation goes, or what it costs.
void take(const WordKey& key, std::optional<Setting<std::string>>& word,
          const std::optional<Setting<std::string>>& /*in_force*/, Entries& entries) {
  if (word) entries.insert(fmt::format("{} = {}", key.dotted(), spell(key, word->value)));
  word.reset();
}

void take(const PricesKey& key, std::map<std::string, Setting<Price>>& prices,
          const std::map<std::string, Setting<Price>>& /*in_force*/, Entries& entries) {
  for (const auto& [model, price] : prices)
    entries.insert(fmt::format("{}.{} = {}", key.dotted(), quote(model), spell(key, price.value)));
  prices.clear();
}

void take(const ToolsKey& key, std::optional<Setting<std::vector<std::string>>>& tools,
          const std::optional<Setting<std::vector<std::string>>>& in_force, Entries& entries) {
  if (!tools || !in_force) return;
  const std::string whole = spell(key, tools->value);
  const auto is_new = [&](const std::string& name) { return std::ranges::count(in_force->value, name) == 0; };
  if (std::erase_if(tools->value, is_new) > 0) entries.insert(fmt::format("{} = {}", key.dotted(), whole));
}

void take(const CredentialKey& key, std::map<std::string, Credential>& credentials,
          const std::map<std::string, Credential>& /*in_force*/, Entries& entries) {
  for (const auto& [name, credential] : credentials) {
    for (const auto& host : credential.hosts) {
      entries.insert(fmt::format("{}.{}: {} goes to {}", key.table, name, quote(credential.source()),
                                 quote(host.value)));
    }
  }
  credentials.clear();
}

// Pins, and substitutes, whose source may itself have a secret's name or lie outside the workspace.
void take(const Key& key, Values& sources, const Values& /*in_force*/, Entries& entries) {
  for (const auto& [path, source] : sources) {
    entries.insert(fmt::format("{}.{} = {}", key.dotted(), quote(path), quote(source.value)));
  }
  sources.clear();
}

void take(const SwitchKey& key, Setting<bool>& is_on, const Setting<bool>& in_force, Entries& entries) {
  if (is_on.origin.file.empty() || is_on.value || !in_force.value) return;
  entries.insert(fmt::format("{} = {}", key.dotted(), spell(key, is_on.value)));
  is_on.origin = {};
}

void take(const SetKey& key, Values& values, const Values& /*in_force*/, Entries& entries) {
  for (const auto& [name, setting] : values) {
    entries.insert(fmt::format("{}.{} = {}", key.dotted(), name, quote(setting.value)));
  }
  values.clear();
}

template <typename Kind, typename T>
void take(const Kind& key, std::optional<Setting<T>>& limit, const std::optional<Setting<T>>& in_force,
          Entries& entries) {
  if (!limit || !in_force || limit->value <= in_force->value) return;
  entries.insert(fmt::format("{} = {}", key.dotted(), spell(key, limit->value)));
  limit.reset();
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
  for_each_key(
      [&entries](const auto& key, auto& member, const auto& current) { take(key, member, current, entries); },
      layer, in_force);
  keep_earlier_denials(layer, in_force);
  // A question opens what the default denies, so until it is trusted it holds only where a rule allows.
  for_each_question(layer, in_force, [&](Origin& origin, const std::string& entry) {
    if (!entry.empty()) entries.insert(entry);
    origin.author = Author::stranger;
  });
  return {entries.begin(), entries.end()};
}

Layer as_trusted(Layer layer, const Policy& in_force) {
  for_each_question(layer, in_force, [](Origin& origin, const std::string& entry) {
    if (entry.empty()) origin.author = Author::stranger;
  });
  keep_earlier_denials(layer, in_force);
  return layer;
}

void let_questions_open_own_defaults(Policy& policy) {
  const auto admit = [](Origin& question, const Origin& denial) {
    if (question.author == Author::stranger && denial.author == Author::project &&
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
