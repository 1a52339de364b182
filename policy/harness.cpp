#include "policy/harness.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "policy/net_syntax.h"
#include "policy/text.h"
#include "policy/value_reader.h"

namespace licol::policy {
namespace {

enum class Form : std::uint8_t { text, words, paths, variables, pairs, hosts };

constexpr std::array<std::pair<std::string_view, Form>, 22> kHarnessKeys{{
    {"program", Form::text},
    {"arguments", Form::words},
    {"trusted_arguments", Form::words},
    {"untrusted_arguments", Form::words},
    {"plain_commands", Form::words},
    {"project_settings", Form::paths},
    {"set", Form::pairs},
    {"hide", Form::variables},
    {"keys", Form::hosts},
    {"setup", Form::paths},
    {"seed", Form::paths},
    {"shared", Form::paths},
    {"shown", Form::paths},
    {"typed_variable", Form::text},
    {"typed_word", Form::text},
    {"chores", Form::words},
    {"url_variable", Form::text},
    {"url_keys", Form::variables},
    {"url_arguments", Form::words},
    {"url_files", Form::pairs},
    {"url_seed", Form::pairs},
    {"pass", Form::variables},
}};

std::optional<Form> form_of(std::string_view key) {
  const auto* found = std::ranges::find(kHarnessKeys, key, &std::pair<std::string_view, Form>::first);
  return found == kHarnessKeys.end() ? std::nullopt : std::optional(found->second);
}

bool has_pairs(std::optional<Form> form) {
  return form == Form::pairs || form == Form::hosts;
}

tl::unexpected<Error> refuse_harness_key(const std::string& key, const Origin& origin) {
  std::vector<std::string_view> keys;
  keys.reserve(kHarnessKeys.size());
  for (const auto& [name, form] : kHarnessKeys) keys.push_back(name);
  return refuse(origin, "unknown key " + excerpt(key) + " in [harness]", suggest_key(key, keys));
}

// People write "~/.pi/skills/" for ".pi/skills".
Result<std::string> plain_path(std::string path, const Origin& origin) {
  if (path.starts_with("~/") || path.starts_with("./")) path.erase(0, 2);
  while (path.ends_with('/')) path.pop_back();
  const std::string enclosed = '/' + path + '/';
  for (const char* part : {"//", "/./", "/../"}) {
    if (enclosed.find(part) != std::string::npos)
      return refuse(origin, excerpt(path) + " is not a path below its folder",
                    R"(write it like ".tool/settings.json")");
  }
  return path;
}

Result<std::string> word_for(Form form, const Node& entry, const Origin& origin) {
  if (form == Form::paths) return plain_path(entry.text, origin);
  if (form == Form::variables && !is_word(entry.text, "_*"))
    return refuse(origin, excerpt(entry.text) + " is not a variable's name", "use letters, digits and _");
  if (!has_pairs(form)) return entry.text;
  if (!is_word(entry.key, "_.-") || entry.key.find_first_not_of('.') == std::string::npos)
    return refuse(origin, excerpt(entry.key) + " is not a plain name", "use letters, digits, _, - and .");
  if (form == Form::hosts) {
    if (const auto host = parse_key_host({entry.text, origin}); !host) return tl::unexpected(host.error());
  }
  return entry.key + '=' + entry.text;
}

}  // namespace

Result<void> ValueReader::read(const HarnessKey& key, const Node& node, HarnessTable& table) const {
  const std::optional<Form> form = form_of(node.key);
  if (!form) return refuse_harness_key(node.key, origin_of(node));
  const Key named{key.table, node.key};
  auto typed = form == Form::text ? expect(named, node, {Node::Type::string}, R"("name")")
               : has_pairs(form)  ? expect(named, node, {Node::Type::table}, R"({ NAME = "value" })")
                                  : expect(named, node, {Node::Type::list}, R"(["a", "b"])");
  if (!typed) return typed;
  const Node entries = form == Form::text ? Node{.children = {node}} : node;
  if (auto sound = check_entries(named, entries, kMaxEntryBytes); !sound) return sound;
  Setting<std::vector<std::string>> words{{}, origin_of(node)};
  for (const Node& entry : entries.children) {
    auto word = word_for(*form, entry, origin_of(entry));
    if (!word) return tl::unexpected(word.error());
    words.value.push_back(std::move(*word));
  }
  table[node.key] = std::move(words);
  return {};
}

std::vector<std::string> Harness::list(const std::string& key) const {
  const auto found = table_.find(key);
  return found == table_.end() ? std::vector<std::string>{} : found->second.value;
}

std::string Harness::text(const std::string& key) const {
  const std::vector<std::string> words = list(key);
  return words.empty() ? "" : words.front();
}

std::map<std::string, std::string> Harness::pairs(const std::string& key) const {
  std::map<std::string, std::string> values;
  for (const std::string& word : list(key))
    values[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  return values;
}

Origin Harness::origin(const std::string& key) const {
  const auto found = table_.find(key);
  return found == table_.end() ? Origin{} : found->second.origin;
}

std::string spell_harness(const std::string& key, const std::vector<std::string>& words) {
  const std::optional<Form> form = form_of(key);
  if (form == Form::text) return quote(words.front());
  std::vector<std::string> entries;
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    entries.push_back(has_pairs(form) ? quote(word.substr(0, equals)) + " = " + quote(word.substr(equals + 1))
                                      : quote(word));
  }
  return has_pairs(form) ? fmt::format("{{ {} }}", fmt::join(entries, ", "))
                         : fmt::format("[{}]", fmt::join(entries, ", "));
}

}  // namespace licol::policy
