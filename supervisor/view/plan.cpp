#include "supervisor/view/plan.h"

#include <unistd.h>

#include "sandbox/os/text.h"
#include "supervisor/git/repository.h"
#include "supervisor/host/messages.h"
#include "supervisor/host/state.h"
#include "supervisor/view/home.h"
#include "supervisor/view/system.h"
#include "supervisor/view/toolchains.h"

namespace licol::view {
namespace {

// The real path that a folder has, or would have once it is made.
std::string real_or_future(const std::string& path) {
  const auto resolved = resolve(path);
  return resolved ? resolved->path : join(real_or_future(parent_of(path)), name_of(path));
}

std::optional<std::string> usable_git_folder(const std::string& workspace) {
  const auto folder = git::outside_git_folder(workspace);
  if (!folder)
    say("{}, so git will not work in the jail unless --write names that folder", folder.error().message);
  return folder.value_or(std::nullopt);
}

// Guards one of licol's own files or folders, with the links that lead to it, wherever a grant takes it in.
Result<> guard_own(const std::string& path, const Layout& layout, std::set<std::string>& guarded,
                   Findings& findings) {
  if (!exists(path) && layout.is_writable(real_or_future(path))) {
    // Or the jail would make it. If the user cannot, neither can the jail.
    auto made = make_private_folders(path);
    if (!made && made.error().code != EROFS && made.error().code != EACCES) return made;
  }
  const auto resolved = resolve(path);
  if (!resolved) return {};
  guarded.insert(resolved->path);
  for (const Link& link : resolved->links) findings.protected_paths.insert(link.path);
  return {};
}

Result<> guard_policy_and_state(const policy::Policy& policy, const policy::Context& context,
                                const Account& account, const Layout& layout, Findings& findings) {
  for (const std::string& path : policy.sources)
    TRY(guard_own(path, layout, findings.protected_paths, findings));
  TRY(guard_own(context.system_config, layout, findings.protected_paths, findings));
  TRY(guard_own(context.user_config, layout, findings.protected_paths, findings));
  return guard_own(account.state_folder, layout, findings.unsafe, findings);
}

bool is_below_any(const std::string& path, const std::set<std::string>& folders) {
  for (std::string above = parent_of(path); above != "/"; above = parent_of(above)) {
    if (folders.contains(above)) return true;
  }
  return false;
}

// A mount moves with the folder above it, so the next run would meet a guarded file under a harmless name.
void pin_folders_above(const std::string& path, const Layout& layout, std::set<std::string>& pinned) {
  for (std::string folder = parent_of(path); folder != "/"; folder = parent_of(folder)) {
    if (layout.is_writable(parent_of(folder)) && !pinned.insert(folder).second) return;
  }
}

sandbox::View assemble(const Layout& layout, const Findings& findings) {
  std::set<std::string> masked = findings.secrets;
  masked.insert(findings.unsafe.begin(), findings.unsafe.end());
  sandbox::View view{.mounts = layout.mounts(), .host_root = is_host_root()};
  std::set<std::string> pinned;
  for (const std::string& path : findings.protected_paths) {
    if (!layout.is_writable(path) || is_below_any(path, masked)) continue;
    view.sealed.push_back(path);
    pin_folders_above(path, layout, pinned);
  }
  for (const std::string& path : masked) {
    if (!layout.is_visible(path) || is_below_any(path, masked)) continue;
    view.masked.push_back(path);
    pin_folders_above(path, layout, pinned);
  }
  view.pinned.assign(pinned.begin(), pinned.end());
  return view;
}

void explain_surprises(const policy::Policy& policy, const std::vector<Tree>& trees,
                       const Findings& findings) {
  if (policy.files.workspace.value == policy::Access::write && access(policy.workspace.c_str(), W_OK) != 0 &&
      errno == EACCES) {
    say("user {} cannot write to {}; as root, --user names the user to run as", geteuid(), policy.workspace);
  }
  if (!findings.changed_secrets.empty()) {
    say("{} has a secret's name and differs from what git tracks, so it is masked; `git add` or files.lift "
        "shows it",
        *findings.changed_secrets.begin());
  }
  for (const Tree& tree : trees) {
    if (!tree.shallow && findings.secrets.contains(tree.path))
      say("{} is granted, but a secret rule masks it", tree.path);
  }
}

}  // namespace

Result<Plan> plan_view(const policy::Policy& policy, const policy::Context& context, const Account& account,
                       const Variables& variables) {
  Layout layout;
  add_system(layout, account);
  const std::optional<std::string> outside_git_folder = usable_git_folder(policy.workspace);
  const std::vector<std::string> own_folders{real_or_future(account.state_folder),
                                             real_or_future(context.user_config),
                                             real_or_future(context.system_config)};
  std::vector<Tree> trees = TRY(add_grants(layout, policy, outside_git_folder, own_folders));
  const Toolchains toolchains = add_toolchains(layout, variables, account.home, policy.workspace);
  for (const std::string& folder : toolchains.folders) trees.push_back({.path = folder, .shallow = true});

  const std::string git_folder = outside_git_folder.value_or(join(policy.workspace, ".git"));
  add_home(layout, account, git_folder, toolchains.installations);
  Findings findings = TRY(scan(policy, layout, trees));
  TRY(guard_policy_and_state(policy, context, account, layout, findings));
  add_git_settings(layout, account, git_folder, findings);
  explain_surprises(policy, trees, findings);

  const bool can_stay = layout.is_visible(context.current_folder);
  sandbox::View view = assemble(layout, findings);
  return Plan{std::move(view), can_stay ? context.current_folder : policy.workspace, std::move(findings)};
}

}  // namespace licol::view
