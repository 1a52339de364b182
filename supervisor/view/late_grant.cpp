#include "supervisor/view/late_grant.h"

#include <algorithm>

#include "sandbox/os/text.h"
#include "supervisor/host/state.h"

namespace licol::view {
namespace {

constexpr std::size_t kSubstitutesOfOneGrant = std::size_t{1} << 32;

Result<> find_secrets(const policy::Policy& policy, const Findings& known, const Mount& mount,
                      ViewPlan& plan) {
  const auto check = [&](const std::set<std::string>& hidden) -> Result<> {
    const auto holds_it = [&](const std::string& path) { return is_within(mount.path, path); };
    if (std::ranges::none_of(hidden, holds_it)) return {};
    return fail("{} is a secret or licol's own, so a jail would see nothing of it", mount.path);
  };
  TRY(check(known.own_masks));
  plan.findings = {.unsafe = known.own_masks, .fixed = known.fixed};
  Scanned scanned = TRY(scan_in_full(policy, plan, [] { return true; }));
  Findings& findings = plan.findings = std::move(scanned.findings);
  plan.listed = std::move(scanned.listed);
  // A link in another tree may give a guarded name to something in this one.
  findings.aliases.insert(findings.aliases.end(), known.aliases.begin(), known.aliases.end());
  findings.secrets.insert(known.secrets.begin(), known.secrets.end());
  for (auto* paths : {&findings.secrets, &findings.unsafe}) {
    TRY(check(*paths));
    std::erase_if(*paths, [&](const std::string& path) { return !is_within(path, mount.path); });
  }
  std::erase_if(findings.git_settings, [&](const std::string& path) { return !is_within(path, mount.path); });
  add_stand_in_files(policy, plan);
  plan.view.masked = masks_for(plan, findings);
  return {};
}

}  // namespace

Result<std::unique_ptr<LateGrant>> plan_late_grant(const policy::Policy& policy,
                                                   const policy::Context& context, const ViewPlan& first,
                                                   const Layout& layout, const Findings& known,
                                                   policy::GrantKind kind, const policy::PathGrant& grant,
                                                   std::size_t number) {
  auto late = std::make_unique<LateGrant>(LateGrant{policy});
  policy::Files& files = late->policy.files;
  files.read = files.write = files.sockets = files.devices = {};
  (kind == policy::GrantKind::read    ? files.read
   : kind == policy::GrantKind::write ? files.write
                                      : files.sockets) = {grant};

  ViewPlan& plan = late->plan;
  plan.layout = layout;
  TRY(add_grants(plan.layout, late->policy, std::nullopt, own_folders_of(first.owner_of_home, context),
                 [](const std::string& /*line*/) {}));
  const Resolved real = TRY(resolve(grant.value));
  const Mount* before = layout.mount_showing(real.path);
  const Mount* after = plan.layout.mount_showing(real.path);
  if (after == nullptr || (real.path == policy.workspace && kind == policy::GrantKind::write &&
                           after->kind != MountKind::guarded))
    return fail("{} can be granted only when a run starts", real.path);
  if (before != nullptr && before->kind == after->kind) return late;
  late->mount = *after;
  if (kind == policy::GrantKind::socket) return late;

  plan.trees = {{real.path}};
  if (!real.links.empty()) plan.trees.push_back({real.path, grant.value});
  // Or the rules would lose sight of the folders above it.
  for (const GrantedTree& tree : first.trees) {
    if (tree.path != tree.known_as && is_within(real.path, tree.path))
      plan.trees.push_back({real.path, join(tree.known_as, relative_to(real.path, tree.path))});
  }
  plan.links = real.links;
  plan.start_folder = first.start_folder;
  plan.users_hooks_path = first.users_hooks_path;
  plan.users_ignore_list = first.users_ignore_list;
  plan.listings_file = join(parent_of(first.listings_file), key_for(policy.workspace + '\0' + real.path));
  plan.jail_home = first.jail_home;
  plan.owner_of_home = first.owner_of_home;
  plan.replacer = first.replacer;
  plan.known = first.known;
  plan.made = first.made;
  plan.history = first.history;
  plan.first_substitute = number * kSubstitutesOfOneGrant;
  TRY(find_secrets(late->policy, known, *after, plan));
  return late;
}

}  // namespace licol::view
