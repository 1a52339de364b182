// Codex's config.toml: which profile and which sandbox it selects.
#include "policy/import/codex.h"

#include <map>
#include <set>

#include "policy/import/formats.h"
#include "policy/syntax/paths.h"

namespace licol::policy::importing {
namespace {

using Base = CodexSandbox::Base;

constexpr std::size_t kLongestChain = 16;

Section& select_profile(PolicyDraft& draft, Section& root) {
  Section& profiles = root.table("profiles");
  const std::optional<Item> name = root.string("profile");
  for (const Node& profile : profiles.members()) {
    if (!name || profile.key != name->text) profiles.leave_out(profile.key, "it is not the selected profile");
  }
  if (name && profiles.peek(name->text) == nullptr)
    draft.report.fail(*name, "is not in this file", "add it under [profiles], or remove the key");
  return profiles.table(name ? name->text : "");
}

// The profile's value hides the top level's.
Section& owner_of(std::string_view key, Section& root, Section& profile) {
  if (profile.take(key) == nullptr) return root;
  root.take(key);
  return profile;
}

// A line that is added at the end of a TOML file lands in its last table.
void note_misplaced_keys(PolicyDraft& draft, const Node& table) {
  for (const Node& node : table.children) {
    if (is_among(node.key, {"sandbox_mode", "approval_policy", "default_permissions"}))
      draft.report.left_out({.key = node.key, .line = node.line}, "it is in a table; move it to the top");
    note_misplaced_keys(draft, node);
  }
}

void read_approval_policy(PolicyDraft& draft, Section& owner) {
  constexpr std::string_view kKey = "approval_policy";
  if (const Node* node = owner.take(kKey); node != nullptr && node->type == Node::Type::table) {
    draft.never_asks = true;
    return draft.report.changed(owner.item_of(kKey), "is read as \"never\": licol has no kinds of approval");
  }
  const std::optional<Item> policy = owner.choice(kKey, {"untrusted", "on-failure", "on-request", "never"});
  if (!policy) return;
  if (policy->text == "never") {
    draft.never_asks = true;
  } else if (policy->text == "untrusted") {
    draft.commands.fallback = Verdict::ask;
    draft.report.changed(*policy, "asks about every command, also those that Codex knows to be safe");
  } else {
    draft.report.left_out(*policy, "no approval lets a command out of the jail");
  }
}

Base base_named(std::string_view name) {
  if (is_among(name, {"read-only", ":read-only"})) return Base::read_only;
  if (is_among(name, {"workspace-write", ":workspace"})) return Base::workspace;
  return is_among(name, {"danger-full-access", ":danger-full-access"}) ? Base::full_access : Base::none;
}

CodexSandbox read_sandbox_mode(const Item& mode, Section& root) {
  CodexSandbox sandbox{.base = base_named(mode.text), .selected_by = mode};
  if (sandbox.base != Base::workspace) return sandbox;
  Section& options = root.table("sandbox_workspace_write");
  sandbox.extra_roots = options.strings("writable_roots");
  sandbox.has_network = options.flag("network_access").value_or(false);
  for (const char* key : {"exclude_slash_tmp", "exclude_tmpdir_env_var"})
    options.leave_out(key, "a jail always has a private /tmp");
  return sandbox;
}

void read_workspace_roots(CodexSandbox& sandbox) {
  std::map<std::string, Item> roots;
  for (Section* profile : sandbox.profiles) {
    Section& table = profile->table("workspace_roots");
    for (const Node& node : table.members()) {
      roots.erase(node.key);
      if (table.flag(node.key) == true) roots[node.key] = {node.key, "workspace_roots", node.line};
    }
  }
  for (const auto& [path, item] : roots) sandbox.extra_roots.push_back(item);
}

CodexSandbox read_permission_profiles(PolicyDraft& draft, const Item& selected, Section& permissions) {
  CodexSandbox sandbox{.selected_by = selected};
  std::set<std::string> used;
  for (std::optional<Item> name = selected; name;) {
    sandbox.base = base_named(name->text.starts_with(':') ? name->text : "");
    if (sandbox.base != Base::none) break;
    Section& profile = permissions.table(name->text);
    if (!profile.exists() || sandbox.profiles.size() == kLongestChain) {
      draft.report.fail(*name,
                        profile.exists() ? "extends too many profiles, or itself" : "is not in this file",
                        "name a table under [permissions], :read-only or :workspace");
      break;
    }
    used.insert(name->text);
    profile.set_unrelated({"description"});
    sandbox.profiles.insert(sandbox.profiles.begin(), &profile);
    name = profile.string("extends");
  }
  for (const Node& other : permissions.members()) {
    if (!used.contains(other.key)) permissions.leave_out(other.key, "default_permissions does not select it");
  }
  read_workspace_roots(sandbox);
  return sandbox;
}

CodexSandbox select_sandbox(PolicyDraft& draft, Section& root, Section& profile) {
  const std::optional<Item> mode =
      owner_of("sandbox_mode", root, profile)
          .choice("sandbox_mode", {"read-only", "workspace-write", "danger-full-access"});
  const std::optional<Item> selected = root.string("default_permissions");
  if (!mode || mode->text != "workspace-write")
    root.leave_out("sandbox_workspace_write", "sandbox_mode is not \"workspace-write\"");
  if (selected && !mode) return read_permission_profiles(draft, *selected, root.table("permissions"));
  if (selected) draft.report.left_out(*selected, "sandbox_mode takes its place");
  if (mode) return read_sandbox_mode(*mode, root);
  draft.report.note(0,
                    "with no sandbox_mode, the workspace is read-only, as in a project that is not trusted");
  return {.base = Base::read_only};
}

}  // namespace

void read_codex(PolicyDraft& draft, Section& root, const std::string& path) {
  Section& profile = select_profile(draft, root);
  for (Section* section : {&root, &profile}) {
    section->set_unrelated({"analytics", "check_for_update", "feedback", "file_opener", "hide_", "history",
                            "model", "notice", "personality", "project_doc", "review_model", "service_tier",
                            "show_", "tui"});
  }
  for (const Node& node : root.members()) {
    if (node.key != "profiles") note_misplaced_keys(draft, node);
  }
  root.leave_out("projects", "licol has its own trust; see `licol trust`");
  read_approval_policy(draft, owner_of("approval_policy", root, profile));
  const CodexSandbox sandbox = select_sandbox(draft, root, profile);
  read_codex_files(draft, sandbox, std::string(parent_view_of(path)));
  read_codex_network(draft, sandbox, root);
  read_codex_environment(draft, root.table("shell_environment_policy"));
}

}  // namespace licol::policy::importing
