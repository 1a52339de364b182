// `licol policy suggest`: the narrowest policy under which a run's refusals would have passed.
#include <map>
#include <set>

#include <nlohmann/json.hpp>

#include "policy/syntax/text.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/cli/chosen_run.h"
#include "supervisor/cli/commands.h"
#include "supervisor/cli_common/messages.h"
#include "supervisor/encoding/printable.h"
#include "supervisor/journal/history/log_text.h"

namespace licol {
namespace {

using Entries = std::map<std::string, std::set<std::string>>;

// A jail chooses what it is refused, and so what is suggested.
bool is_too_wide(const std::string& folder, const Account& account) {
  const bool is_hidden_in_home = is_within(folder, account.home) &&
                                 relative_to(folder, account.home).starts_with('.') &&
                                 !is_within(folder, join(account.home, ".cache"));
  return is_within(account.home, folder) || is_hidden_in_home || std::ranges::count(folder, '/') < 2;
}

std::string spell_path(const std::string& path, const journal::History& history, const Account& account) {
  std::string spelled;
  for (const char next : is_within(path, history.workspace) ? "./" + relative_to(path, history.workspace)
                         : is_within(path, account.home)    ? "~/" + relative_to(path, account.home)
                                                            : path) {
    spelled.append(next == '$' ? 2 : 1, next);
  }
  return spelled;
}

std::string as_toml(const Entries& entries) {
  std::string text = "version = 1\n";
  std::string table;
  for (const auto& [key, values] : entries) {
    const std::size_t dot = key.find('.');
    if (std::exchange(table, key.substr(0, dot)) != key.substr(0, dot)) text += "\n[" + table + "]\n";
    std::string list;
    for (const std::string& value : values) {
      const std::size_t space = value.find(' ');
      list += key == "network.hosts" ? fmt::format("hosts.{} = {}\n", policy::quote(value.substr(0, space)),
                                                   policy::quote(value.substr(space + 1)))
                                     : "  " + policy::quote(value) + ",\n";
    }
    text += key == "network.hosts" ? list : fmt::format("{} = [\n{}]\n", key.substr(dot + 1), list);
  }
  return text;
}

}  // namespace

Result<int> suggest_policy(UserSession& session, const Invocation& invocation) {
  const journal::History history = TRY(chosen_run(session, invocation));
  Entries entries;
  std::string left_out;
  for (const journal::Json& record : history.contents.records) {
    if (record.at("type") == "folded" && record.at("unlisted") > 0)
      left_out += fmt::format("#   {} further refusals, which the journal only counts\n",
                              record.at("unlisted").get<std::uint64_t>());
    if (record.at("type") == "hint") left_out += "#   " + printable(record.value("message", "")) + '\n';
    if (record.at("type") != "decision" || record.at("verdict") != "deny") continue;
    const journal::Json remedy = record.value("remedy", journal::Json::object());
    const std::string key = remedy.value("key", "");
    std::string entry = remedy.value("entry", "");
    const bool is_path = key == "files.write" || key == "files.read" || key == "files.sockets";
    const bool is_wide =
        is_path && !is_within(entry, history.workspace) && is_too_wide(entry, session.account);
    if (key.empty() || is_wide) {
      const std::string line = journal::describe_records({record}, false);
      left_out += "#   " + line.substr(line.find(record.at("action").get<std::string>()));
    } else if (key == "files.write" && entry == history.workspace) {
      left_out += "#   a write at the top of the read-only workspace, which needs workspace = \"write\"\n";
    } else {
      entries[key].insert(is_path ? spell_path(entry, history, session.account) : entry);
    }
  }
  if (entries.empty() && left_out.empty()) say("run {} was refused nothing", history.run.id);
  if (!left_out.empty())
    left_out =
        "\n# Left out, since a deny, a secret or a person has the last word, or a grant would be too "
        "wide:\n" +
        left_out;
  TRY(write_all(
      STDOUT_FILENO,
      fmt::format("# What run {} was refused. The jail chose these, so read each before you use it.\n{}{}",
                  history.run.id, as_toml(entries), left_out)));
  return 0;
}

}  // namespace licol
