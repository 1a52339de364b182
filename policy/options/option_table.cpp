#include "policy/options/option_table.h"

#include <vector>

#include <fmt/format.h>

#include "policy/syntax/text.h"
#include "policy/syntax/units.h"

namespace licol::policy {
namespace {

// Every key and table, each with the table that holds it.
std::vector<Key> known_keys() {
  std::vector<Key> keys{{"", "version"}, {"", "extends"}, {"", "when"}};
  for_each_key([&keys](const Key& key, auto /*trust*/, auto /*ceiling*/) {
    if (keys.back().table != key.table) keys.push_back({"", key.table});
    keys.push_back(key);
  });
  return keys;
}

void add_flag_row(const Key& key, bool is_list, std::vector<FlagRow>& rows) {
  if (key.flag.name.empty()) return;
  if (key.flag.name != rows.back().name) return rows.push_back({key.flag, std::string(key.help), is_list});
  rows.back().help += ", or " + lower_case(key.help);  // Two keys in a row can share a flag.
}

std::string place_of(const Key& key) {
  if (!key.table.empty()) return fmt::format("under [{}]", key.table);
  return is_table_name(key.name) ? fmt::format("in a table of its own, [{}]", key.name)
                                 : "above the first table";
}

std::string suggestion_for(const Key& typed) {
  const std::vector<Key> keys = known_keys();
  std::vector<std::string_view> here;
  std::vector<std::string_view> anywhere;
  for (const Key& key : keys) {
    if (key.name == typed.name) return fmt::format("{} belongs {}", quote(key.name), place_of(key));
    (key.table == typed.table ? here : anywhere).push_back(key.name);
  }
  if (const auto name = nearest(typed.name, here); !name.empty())
    return fmt::format("did you mean {}?", quote(name));
  const std::string_view name = nearest(typed.name, anywhere);
  for (const Key& key : keys) {
    if (key.name == name) return fmt::format("did you mean {}, {}?", quote(name), place_of(key));
  }
  return fmt::format("the keys here are {}", fmt::join(here, ", "));
}

}  // namespace

std::string to_toml(const Key& /*key*/, const CommandEntry& value) {
  if (!value.is_typed_only && value.reason.empty()) return quote(value.rule);
  return fmt::format("{{ rule = {}{}{} }}", quote(value.rule),
                     value.is_typed_only ? R"(, depth = "typed")" : "",
                     value.reason.empty() ? "" : ", reason = " + quote(value.reason));
}

std::string to_toml(const Key& /*key*/, const std::vector<std::string>& value) {
  std::string list;
  for (const std::string& word : value) list += (list.empty() ? "" : ", ") + quote(word);
  return '[' + list + ']';
}

std::string to_toml(const Key& /*key*/, const std::string& value) {
  return quote(value);
}

std::string to_toml(const SwitchKey& /*key*/, bool value) {
  return value ? "true" : "false";
}
std::string to_toml(const Key& /*key*/, std::chrono::milliseconds value) {
  return quote(format_duration(value));
}
std::string to_toml(const SizeKey& /*key*/, std::uint64_t value) {
  return quote(format_exact_size(value));
}
std::string to_toml(const KeyWith<FlagForm::integer>& /*key*/, std::uint64_t value) {
  return std::to_string(value);
}
std::string to_toml(const KeyWith<FlagForm::decimal>& /*key*/, double value) {
  return fmt::to_string(value);
}

const std::vector<FlagRow>& all_flags() {
  static const std::vector<FlagRow> flags = [] {
    std::vector<FlagRow> rows{
        {{kProfileFlag, "NAME", FlagScope::layers}, "Add a profile", true},
        {{kPolicyFlag, "FILE", FlagScope::layers}, "Add a policy file", true},
        {{kNoProjectFlag, "", FlagScope::layers, InEval::refused}, "Leave out the project's licol.toml"},
        {{kPlanFlag, "FILE", FlagScope::agent, InEval::refused},
         "Take these steps in order, each with its check"}};
    for_each_key([&rows]<typename Kind>(const Kind& key, auto /*trust*/, auto /*ceiling*/) {
      add_flag_row(key, Kind::kFlagForm == FlagForm::list || Kind::kFlagForm == FlagForm::pairs, rows);
    });
    return rows;
  }();
  return flags;
}

bool is_table_name(std::string_view name) {
  bool found = false;
  for_each_key([&](const Key& key, auto /*trust*/, auto /*ceiling*/) { found = found || key.table == name; });
  return found;
}

std::string suggest_key(std::string_view typed, const std::vector<std::string_view>& keys) {
  const std::string_view close = nearest(typed, keys);
  return close.empty() ? fmt::format("the keys here are {}", fmt::join(keys, ", "))
                       : fmt::format("did you mean {}?", quote(close));
}

tl::unexpected<Error> refuse_key(const Key& key, const Origin& origin) {
  const std::string place = key.table.empty() ? "" : fmt::format(" in [{}]", key.table);
  return refuse(origin, "unknown key " + excerpt(key.name) + place, suggestion_for(key));
}

}  // namespace licol::policy
