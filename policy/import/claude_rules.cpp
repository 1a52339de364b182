#include "policy/import/claude_rules.h"

#include <algorithm>
#include <array>

#include "policy/commands/call_rules.h"
#include "policy/import/command_rules.h"
#include "policy/import/file_rules.h"
#include "policy/import/host_rules.h"
#include "policy/import/section.h"
#include "policy/syntax/text.h"
#include "policy/syntax/wildcard.h"

namespace licol::policy::importing {
namespace {

constexpr std::array<std::string_view, 5> kCarriedTools{"Bash", "Read", "Edit", "Write", "WebFetch"};
constexpr std::string_view kNoSuchTool = "licol has no rules for this tool";

bool is_reading_tool(std::string_view tool) {
  return is_among(tool, {"Read", "Glob", "Grep", "LS"});
}

bool is_editing_tool(std::string_view tool) {
  return is_among(tool, {"Edit", "Write", "MultiEdit", "NotebookEdit"});
}

struct ToolRule {
  std::string_view tool;
  std::string_view specifier;
  std::string remedy;  // Set if the rule is malformed.
};

ToolRule parse_tool_rule(std::string_view text) {
  const std::size_t open = text.find('(');
  ToolRule rule{.tool = trimmed(text.substr(0, open))};
  if (rule.tool.starts_with("mcp__")) return rule;
  const bool is_name = is_word(rule.tool, "_*") && (rule.tool.front() < 'a' || contains(rule.tool, "*"));
  if (!is_name || (open != kAbsent && !text.ends_with(')'))) {
    rule.remedy = "write it like Bash(git push *) or Read(./.env)";
  } else if (open != kAbsent) {
    rule.specifier = trimmed(text.substr(open + 1, text.size() - open - 2));
    if (rule.specifier.empty()) rule.remedy = "fill the brackets, or remove them for the whole tool";
  }
  for (const std::string_view known : kCarriedTools) {
    // Task is a tool of its own.
    if (rule.tool != known && rule.tool != "Task" && !contains(rule.tool, "*") && resembles(rule.tool, known))
      rule.remedy = "did you mean " + std::string(known) + "?";
  }
  return rule;
}

}  // namespace

void ClaudeRules::add(Verdict verdict, const Item& item) {
  ImportReport& report = draft_.report;
  const auto [tool, specifier, remedy] = parse_tool_rule(item.text);
  if (!remedy.empty()) {
    if (verdict == Verdict::allow) return report.left_out(item, "it is not a rule; " + remedy);
    return report.fail(item, "is not a rule", remedy);
  }
  const std::string call = (tool == "Task" ? "Agent" : std::string(tool)) +
                           (specifier.empty() ? "" : "(" + std::string(specifier) + ")");
  if (tool == "Skill" && (specifier.ends_with(":*") || specifier.ends_with(" *"))) {  // With any arguments.
    const std::string bare = "Skill(" + std::string(specifier.substr(0, specifier.size() - 2)) + ')';
    if (is_call_rule(bare)) draft_.add(draft_.calls.of(verdict), quote(bare), item);
    if (is_call_rule(bare) && specifier.ends_with(" *")) return;
  }
  const bool is_of_mcp = tool.starts_with("mcp__");
  // An allow needs its server's name. A refusal that names a parameter holds for the whole tool.
  const bool is_too_wide =
      verdict == Verdict::allow &&
      (is_of_mcp ? contains(item.text, "(") || contains(tool.substr(0, tool.find("__", 5)), "*")
                 : contains(tool, "*"));
  if (is_call_rule(call) && !is_too_wide) {
    draft_.add(draft_.calls.of(verdict), quote(call), item);
    if (is_of_mcp || !contains(tool, "*")) return;
  }
  if (contains(tool, "*") && verdict != Verdict::allow) {
    for (const std::string_view known : kCarriedTools) {
      if (wildcard_match(tool, known)) add_whole_tool(verdict, known, item);
    }
    return report.changed(item,
                          "is carried over only as far as it names Bash, Read, Edit, WebFetch or a call");
  }
  if (specifier.empty() || specifier == "*") return add_whole_tool(verdict, tool, item);
  if (tool == "Bash") return add_bash(verdict, specifier, item);
  if (tool == "WebFetch") return add_fetch(verdict, specifier, item);
  if (!is_reading_tool(tool) && !is_editing_tool(tool)) return report.left_out(item, kNoSuchTool);
  if (verdict == Verdict::allow) return allow_path(tool, specifier, item);
  restrict_path(verdict, tool, specifier, item);
}

void ClaudeRules::add_whole_tool(Verdict verdict, std::string_view tool, const Item& item) {
  ImportReport& report = draft_.report;
  if (tool == "Bash") {
    on_every_command_ = std::min(on_every_command_.value_or(verdict), verdict);
    if (verdict != Verdict::allow) add_typed_rule(draft_, verdict, "*", item);
  } else if (!contains(kCarriedTools, tool)) {
    report.left_out(item, kNoSuchTool);
  } else if (tool == "WebFetch" && verdict == Verdict::allow) {
    report.left_out(item, "it would open every host to every command");
  } else if (tool == "WebFetch") {
    draft_.network.fallback = std::min(draft_.network.fallback.value_or(verdict), verdict);
    report.changed(item, "becomes network.default, for every command; allowed hosts stay open");
  } else if (verdict == Verdict::allow) {
    allows_every_edit_ = allows_every_edit_ || tool == "Edit";
    report.changed(item, "holds only in the workspace and in granted paths");
  } else {
    restrict_path(verdict, tool, "//", item);
  }
}

void ClaudeRules::add_bash(Verdict verdict, std::string_view specifier, const Item& item) {
  std::string pattern(specifier);
  if (pattern.ends_with(":*")) pattern[pattern.size() - 2] = ' ';
  if (const std::size_t colon = pattern.find(':');
      colon != kAbsent && is_word(std::string_view(pattern).substr(0, colon), "_")) {
    const std::string name = pattern.substr(0, colon);
    if (verdict == Verdict::allow ||
        is_among(name, {"run_in_background", "dangerouslyDisableSandbox", "description", "timeout"})) {
      return draft_.report.left_out(item, "it reads as a rule on a parameter, not on a command");
    }
    // No program has a colon in its name, so `curl:* | sh` is a slip.
    pattern[colon] = ' ';
    if (name == "command") pattern.erase(0, colon + 1);
    draft_.report.changed(item, "is read as a command, with a space for the first colon");
  }
  if (trimmed(pattern) == "*") return add_whole_tool(verdict, "Bash", item);
  if (verdict == Verdict::allow && on_every_command_.value_or(verdict) != verdict)
    return draft_.report.left_out(item, "a rule on all of Bash beats it");
  add_command(draft_, verdict, pattern, Matching::whole_text, item);
}

void ClaudeRules::add_fetch(Verdict verdict, std::string_view specifier, const Item& item) {
  if (!take_start(specifier, "domain:") && verdict == Verdict::allow)
    return draft_.report.left_out(item, "it does not start with domain:");
  add_host(draft_, verdict, specifier, item);
  draft_.report.note(0, "WebFetch rules become network rules, which hold for every command");
}

void ClaudeRules::allow_path(std::string_view tool, std::string_view specifier, const Item& item) {
  if (tool != "Read" && tool != "Edit")
    return draft_.report.left_out(item, "Claude Code grants paths only through Read and Edit");
  const Context& context = draft_.context;
  const bool is_from_file = take_start(specifier, "/");
  grant(draft_, tool == "Read" ? Access::read : Access::write,
        locate(specifier, is_from_file ? folder_ : context.workspace, context), item);
}

void ClaudeRules::restrict_path(Verdict verdict, std::string_view tool, std::string_view specifier,
                                const Item& item) {
  const Context& context = draft_.context;
  const Protection kind = is_reading_tool(tool) ? Protection::secret : Protection::protect;
  if (verdict == Verdict::ask)
    draft_.report.changed(item, "becomes a refusal: licol never asks about a file");
  if (specifier.starts_with("//")) return guard(draft_, kind, locate(specifier, "/", context), item);
  if (specifier.starts_with('/')) {
    if (folder_ != context.workspace) {
      // The file may be a copy of a project's, or its writer may have meant the host's root.
      draft_.report.changed(item,
                            "is taken from " + excerpt(folder_) + ", the workspace and the host's root");
      guard(draft_, kind, locate(specifier, "/", context), item);
    }
    return guard(draft_, kind, locate("." + std::string(specifier), folder_, context), item);
  }
  if (!specifier.starts_with("./!")) take_start(specifier, "./");
  // Unlike git, Claude Code lets `name/**` hold at any depth.
  std::string_view name = specifier;
  if (take_end(name, "/**") && name.find_first_of("/~$!") == kAbsent && !is_among(name, {".", "..", "**"}))
    return guard_pattern(draft_, kind, "**/" + std::string(specifier), item);
  guard_pattern(draft_, kind, specifier, item);
}

}  // namespace licol::policy::importing
