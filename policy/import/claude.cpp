// Claude Code's settings.json.
#include "policy/import/claude_rules.h"
#include "policy/import/command_rules.h"
#include "policy/import/file_rules.h"
#include "policy/import/formats.h"
#include "policy/import/variables.h"
#include "policy/syntax/paths.h"
#include "policy/syntax/text.h"

namespace licol::policy::importing {
namespace {

// A project's settings start from the project, and all others from their own folder.
std::string folder_of_settings(const std::string& path, const Context& context) {
  const std::string_view folder = parent_view_of(path);
  const bool is_of_project = folder.ends_with("/.claude") && parent_view_of(folder) != context.home;
  return std::string(is_of_project ? parent_view_of(folder) : folder);
}

std::string read_permission_mode(PolicyDraft& draft, Section& permissions) {
  const std::optional<Item> mode = permissions.choice(
      "defaultMode",
      {"default", "manual", "acceptEdits", "plan", "auto", "delegate", "dontAsk", "bypassPermissions"});
  const bool forbids_bypass = permissions.peek("disableBypassPermissionsMode") != nullptr;
  permissions.leave_out("disableBypassPermissionsMode", "bounds on other layers belong in the ceiling");
  if (!mode) return "default";
  if (mode->text == "bypassPermissions" && forbids_bypass) {
    draft.report.left_out(*mode, "disableBypassPermissionsMode forbids it");
    return "default";
  }
  if (mode->text == "plan") draft.is_workspace_read_only = draft.forbids_writes = true;
  if (mode->text == "dontAsk") draft.never_asks = true;
  if (mode->text == "bypassPermissions")
    draft.report.changed(*mode, "lets commands run unasked, but opens no more files or hosts");
  if (is_among(mode->text, {"acceptEdits", "auto", "delegate"}))
    draft.report.changed(*mode, "approves no command: only the rules do");
  return mode->text;
}

// Claude Code runs these with no rule.
void allow_read_only_commands(PolicyDraft& draft) {
  const Item source{.key = "Claude Code's read-only commands"};
  for (const char* rule : {"cat", "diff", "du", "echo", "find", "grep", "head", "ls", "pwd", "stat", "tail",
                           "wc", "which", "git diff", "git log", "git show", "git status"}) {
    draft.add(draft.commands.allow, quote(rule), source);
  }
  for (const char* rule : {"find -delete", "find -exec", "find -execdir", "find -ok", "find -okdir"})
    add_typed_rule(draft, Verdict::ask, rule, source);
}

void finalize_command_default(PolicyDraft& draft, const ClaudeRules& rules, const std::string& mode,
                              bool sandbox_approves) {
  if (!draft.commands.ask.empty() || !draft.commands.deny.empty())
    draft.report.note(0, "Bash asks and denies also hold inside scripts, unless they are marked as typed");
  if (const std::optional<Verdict> verdict = rules.on_every_command()) {
    if (verdict != Verdict::allow) draft.commands.fallback = verdict;
    return;
  }
  if (draft.is_for_agent || mode == "bypassPermissions" || (sandbox_approves && draft.commands.allow.empty()))
    return;
  if (sandbox_approves)
    draft.report.note(0, "the allow list makes licol ask about commands that the sandbox ran unasked");
  draft.commands.fallback = Verdict::ask;
  allow_read_only_commands(draft);
}

}  // namespace

void read_claude(PolicyDraft& draft, Section& root, const std::string& path) {
  const Context& context = draft.context;
  const std::string folder = folder_of_settings(path, context);
  root.set_unrelated({"$schema", "alwaysThinking", "attribution", "autoUpdates", "cleanupPeriodDays",
                      "companyAnnouncements", "effortLevel", "feedback", "includeCoAuthoredBy", "language",
                      "model", "outputStyle", "preferredNotif", "spinner", "statusLine", "theme", "verbose"});
  root.leave_out("hooks", "a policy holds no hooks; only `licol agent` runs them, from this file");

  Section& permissions = root.table("permissions");
  const std::string mode = read_permission_mode(draft, permissions);
  ClaudeRules rules(draft, folder);
  for (const Item& item : permissions.strings("deny")) rules.add(Verdict::deny, item);
  for (const Item& item : permissions.strings("ask")) rules.add(Verdict::ask, item);
  for (const Item& item : permissions.strings("allow")) rules.add(Verdict::allow, item);

  Section& sandbox = root.table("sandbox");
  const bool is_sandboxed = sandbox.flag("enabled").value_or(false);
  const bool sandbox_approves = sandbox.flag("autoAllowBashIfSandboxed").value_or(true) && is_sandboxed;
  if (sandbox.exists() && !is_sandboxed)
    draft.report.changed(sandbox.item_of("enabled"), "is not true, but licol always applies the sandbox");
  for (const Item& item : sandbox.strings("excludedCommands"))
    draft.report.left_out(item, "no command runs outside the jail");
  sandbox.leave_out("allowUnsandboxedCommands", "no command runs outside the jail");
  sandbox.leave_out("failIfUnavailable", "licol never runs without its jail");
  const std::set<std::string> withheld = read_sandbox_tables(draft, sandbox, folder);
  finalize_command_default(draft, rules, mode, sandbox_approves && mode != "plan");

  const bool edits_unasked =
      rules.allows_every_edit() || is_among(mode, {"acceptEdits", "bypassPermissions"});
  if (!edits_unasked && !draft.is_workspace_read_only)
    draft.report.note(0, "licol never asks about an edit: the workspace is writable, but for guarded names");
  for (const Item& item : permissions.strings("additionalDirectories")) {
    const bool is_writable = edits_unasked || is_sandboxed;
    if (!is_writable) draft.report.changed(item, "grants only reading, since an edit there would be asked");
    grant(draft, is_writable ? Access::write : Access::read, locate(item.text, context.workspace, context),
          item);
  }
  set_variables(draft, root.table("env"),
                [&withheld](const std::string& name) { return withheld.contains(name); });
}

}  // namespace licol::policy::importing
