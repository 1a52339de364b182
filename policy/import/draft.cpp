#include "policy/import/draft.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "policy/import/text_tools.h"
#include "policy/syntax/text.h"

namespace licol::policy::importing {
namespace {

constexpr std::size_t kLongestList = 1000;
constexpr std::size_t kLongestEntry = 4096;
constexpr std::size_t kLineWidth = 100;

std::string list_line(std::string_view key, const PolicyDraft::List& list) {
  if (list.empty()) return {};
  std::string line = fmt::format("{} = [{}]\n", key, joined(list, ", "));
  if (line.size() <= kLineWidth) return line;
  std::vector<std::string> rows;
  for (const std::string& value : list) {
    if (rows.empty() || rows.back().size() + value.size() + 2 > kLineWidth) rows.emplace_back(" ");
    rows.back() += " " + value + ",";
  }
  return fmt::format("{} = [\n{}\n]\n", key, joined(rows, "\n"));
}

std::string table_text(std::string_view name, const std::string& lines) {
  return lines.empty() ? "" : fmt::format("\n[{}]\n{}", name, lines);
}

std::string rules_text(std::string_view name, const PolicyDraft::Rules& rules) {
  std::string lines;
  if (rules.fallback == Verdict::allow) lines = "default = \"allow\"\n";
  if (rules.fallback == Verdict::ask) lines = "default = \"ask\"\n";
  if (rules.fallback == Verdict::deny) lines = "default = \"deny\"\n";
  return table_text(name, lines + list_line("allow", rules.allow) + list_line("ask", rules.ask) +
                              list_line("deny", rules.deny));
}

}  // namespace

PolicyDraft::List& PolicyDraft::Rules::of(Verdict verdict) {
  if (verdict == Verdict::allow) return allow;
  return verdict == Verdict::ask ? ask : deny;
}

void PolicyDraft::add(List& list, std::string value, const Item& item) {
  if (report.error() || std::find(list.begin(), list.end(), value) != list.end()) return;
  if (value.size() > kLongestEntry) return report.fail(item, "is over 4096 bytes long", "shorten it");
  if (list.size() == kLongestList)
    return report.fail(item, "makes a list of more than 1000 entries", "join some with wildcards");
  list.push_back(std::move(value));
}

std::string write_access(const PolicyDraft& draft) {
  const std::string files = (draft.is_workspace_read_only ? "workspace = \"read\"\n" : "") +
                            list_line("read", draft.read) + list_line("write", draft.write) +
                            list_line("protect", draft.protect) + list_line("secret", draft.secret);
  std::string environment = list_line("pass", draft.pass);
  for (const auto& [name, value] : draft.variables)
    environment += fmt::format("set.{} = {}\n", is_word(name, "_-") ? name : quote(name), quote(value));
  return "version = 1\n" + table_text("files", files) + table_text("environment", environment) +
         rules_text("network", draft.network);
}

std::string write_commands(const PolicyDraft& draft) {
  return rules_text("commands", draft.commands) + rules_text("calls", draft.calls) +
         table_text("approvals", draft.never_asks ? "mode = \"deny\"\n" : "");
}

}  // namespace licol::policy::importing
