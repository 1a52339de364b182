#include "policy/options/show.h"

#include <fmt/core.h>

#include "policy/options/option_table.h"
#include "policy/syntax/text.h"

namespace licol::policy {
namespace {

std::string line(std::string_view text, const Origin& origin) {
  if (origin.file.empty()) return fmt::format("{}\n", text);
  // A file's name may hold anything, a newline included.
  const std::string where = quote(describe(origin));
  return fmt::format("{:<40} # {}\n", text, std::string_view(where).substr(1, where.size() - 2));
}

std::string list_entry(std::string_view text, const Origin& origin) {
  return line("  " + quote(text) + ",", origin);
}

std::string list(const Key& key, const std::string& entries) {
  return fmt::format("{} = [{}{}]\n", key.name, entries.empty() ? "" : "\n", entries);
}

std::string print(const Key& key, const std::vector<Setting<std::string>>& strings) {
  std::string entries;
  for (const auto& [text, origin] : strings) entries += list_entry(text, origin);
  return list(key, entries);
}

std::string print(const CommandsKey& key, const CommandEntries& commands) {
  std::string entries;
  for (const auto& [entry, origin] : commands) entries += line("  " + to_toml(key, entry) + ",", origin);
  return list(key, entries);
}

std::string print(const Key& key, const std::vector<NameList>& lists) {
  std::string entries;
  for (const NameList& names : lists) {
    for (const auto& [text, origin] : names.rules()) entries += list_entry(text, origin);
  }
  return list(key, entries);
}

std::string print(const Key& key, const std::map<std::string, Setting<std::string>>& values) {
  std::string lines;
  for (const auto& [name, setting] : values) {
    const std::string spelled = is_word(name, "_-") ? name : quote(name);
    lines += line(fmt::format("{}.{} = {}", key.name, spelled, quote(setting.value)), setting.origin);
  }
  return lines;
}

std::string print(const Key& key, const std::map<std::string, std::vector<Setting<std::string>>>& lists) {
  std::string lines;
  for (const auto& [name, strings] : lists)
    lines += fmt::format("{}.{}", key.name, print(Key{{}, quote(name)}, strings));
  return lines;
}

std::string print(const ProxyKey& key, const std::optional<Setting<std::string>>& proxy) {
  if (!proxy) return fmt::format("# {}: the host's https_proxy\n", key.name);
  const std::size_t at = proxy->value.rfind('@');
  const std::string shown = at == std::string::npos ? proxy->value : "http://LOGIN" + proxy->value.substr(at);
  return line(fmt::format("{} = {}", key.name, quote(shown)), proxy->origin);
}

std::string print(const Key& /*key*/, const std::map<std::string, Credential>& credentials) {
  std::string lines;
  for (const auto& [name, credential] : credentials) {
    lines += line(fmt::format("{}.from = {}", name, quote(credential.source())), credential.origin);
    lines += name + '.' + print(Key{{}, "hosts"}, credential.hosts);
  }
  return lines;
}

std::string print(const PricesKey& key, const std::map<std::string, Setting<Price>>& prices) {
  std::string lines;
  for (const auto& [model, price] : prices)
    lines += line(fmt::format("{}.{} = {}", key.name, quote(model), to_toml(key, price.value)), price.origin);
  return lines;
}

std::string print(const ToolsKey& key, const std::optional<Setting<std::vector<std::string>>>& tools) {
  if (!tools) return fmt::format("# {}: all\n", key.name);
  return line(fmt::format("{} = {}", key.name, to_toml(key, tools->value)), tools->origin);
}

std::string print(const Key& /*key*/, const HarnessTable& table) {
  std::string lines;
  for (const auto& [name, words] : table)
    lines += line(fmt::format("{} = {}", name, harness_to_toml(name, words.value)), words.origin);
  return lines;
}

template <typename Kind, typename T>
std::string print(const Kind& key, const Setting<T>& setting) {
  return line(fmt::format("{} = {}", key.name, to_toml(key, setting.value)), setting.origin);
}

template <typename Kind, typename T>
std::string print(const Kind& key, const std::optional<Setting<T>>& limit) {
  return limit ? print(key, *limit)
               : fmt::format("# {}: {}\n", key.name,
                             std::is_arithmetic_v<T> || std::is_same_v<Kind, TimeKey> ? "no limit" : "none");
}

}  // namespace

std::string show(const Policy& policy) {
  std::string text = "version = 1\n";
  std::string_view table;
  for_each_key(
      [&]<typename Trust>(const auto& key, Trust /*trust*/, auto /*ceiling*/, const auto& member) {
        if (key.table != table) text += fmt::format("\n[{}]\n", key.table);
        table = key.table;
        const std::string lines = print(key, member);
        if constexpr (std::is_same_v<Trust, trust::Refused>) {
          // As comments, so that a user can save the whole as a policy.
          for (const std::string_view one : split(lines, "\n")) text += fmt::format("# {}\n", one);
        } else {
          text += lines;
        }
      },
      policy);
  return text;
}

}  // namespace licol::policy
