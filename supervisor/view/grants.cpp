#include "supervisor/view/grants.h"

#include <glob.h>

#include <span>

#include "policy/options/ceiling.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/view/system.h"

namespace licol::view {
namespace {

using policy::GrantKind;
using policy::PathGrant;

struct Grant {
  GrantKind kind;
  policy::Origin origin;
  Resolved resolved;
  std::string typed;
};

MountKind mount_kind(GrantKind kind) {
  return std::array{MountKind::read_only, MountKind::guarded, MountKind::socket, MountKind::device}.at(
      static_cast<std::size_t>(kind));
}

// The jail has its own of these, and the host's would undo a wall.
bool is_reserved(const std::string& path, GrantKind kind) {
  if (is_within(path, "/proc") || is_within(path, kOwnFolder) || path == "/run" || path == "/dev")
    return true;
  if (is_within(path, "/sys")) return kind != GrantKind::read;
  if (is_within(path, "/dev/pts")) return true;
  return is_within(path, "/dev") && !is_within(path, "/dev/shm") && kind != GrantKind::device &&
         kind != GrantKind::socket;
}

Result<> check_type(const Grant& grant) {
  const auto& [path, type, links] = grant.resolved;
  const bool is_device = type == S_IFCHR || type == S_IFBLK;
  if (grant.kind == GrantKind::socket)
    return type == S_IFSOCK ? Result<>{} : fail("{} is not a socket", path);
  if (grant.kind == GrantKind::device) {
    return is_device || (type == S_IFDIR && is_within(path, "/dev")) ? Result<>{}
                                                                     : fail("{} is not a device", path);
  }
  if (type == S_IFSOCK) return fail("{} is a socket; name it in files.sockets", path);
  if (is_device) return fail("{} is a device; name it in files.devices", path);
  return {};
}

std::vector<std::string> matches_of(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths{pattern};
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

// The root itself is the jail's own, so a grant of "/" stands for what the host's root holds.
std::vector<std::string> paths_for(const std::string& real_path) {
  if (real_path != "/") return {real_path};
  std::vector<std::string> paths = matches_of("/*");
  std::erase_if(paths, [](const std::string& path) {
    struct stat status {};
    const bool is_plain =
        lstat(path.c_str(), &status) == 0 && (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode));
    return !is_plain || path == "/tmp" || is_reserved(path, GrantKind::write);
  });
  return paths;
}

// A policy file serves many machines, so a path that this one lacks is passed over. A flag is a slip.
Result<> resolve_grants(GrantKind kind, std::span<const PathGrant> written, std::vector<Grant>& grants,
                        const Notify& notify) {
  for (const auto& [pattern, origin] : written) {
    for (const std::string& path : kind == GrantKind::device ? matches_of(pattern) : std::vector{pattern}) {
      auto resolved = resolve(path);
      if (resolved) {
        grants.push_back({kind, origin, std::move(*resolved), path});
      } else if (resolved.error().code == ENOENT && !origin.file.starts_with("--")) {
        notify(fmt::format("{}: {} does not exist, so the jail does not get it", describe(origin), path));
      } else {
        return fail("{}: {}", describe(origin), resolved.error().message);
      }
    }
  }
  return {};
}

Result<> vet(const Grant& grant, const std::vector<std::string>& off_limits) {
  const std::string& path = grant.resolved.path;
  TRY(check_type(grant));
  if (is_reserved(path, grant.kind)) return fail("{} cannot be granted, as the jail has its own", path);
  for (const std::string& folder : off_limits) {
    if (grant.kind == GrantKind::write && is_within(path, folder))
      return fail("no jail may write in {}", folder);
  }
  return {};
}

}  // namespace

std::string rules_root_of(const GrantedTree& tree, const std::string& workspace) {
  return is_within(tree.known_as, workspace) ? workspace : parent_of(tree.known_as);
}

const Link* link_made_by_a_jail(const Resolved& resolved, const Layout& layout,
                                const std::string& workspace) {
  for (const Link& link : resolved.links) {
    if (is_within(link.path, workspace) || layout.is_writable(link.path)) return &link;
  }
  return nullptr;
}

Result<std::vector<GrantedTree>> add_grants(Layout& layout, const policy::Policy& policy,
                                            const std::optional<std::string>& outside_git_folder,
                                            const std::vector<std::string>& off_limits,
                                            const Notify& notify) {
  const GrantKind workspace_kind =
      policy.files.workspace.value == policy::Access::write ? GrantKind::write : GrantKind::read;
  TRY(vet({workspace_kind, {}, {policy.workspace, S_IFDIR}}, off_limits));
  std::vector<GrantedTree> trees;
  for (const std::string& path : paths_for(policy.workspace)) trees.push_back({path});
  if (outside_git_folder) trees.push_back({*outside_git_folder, join(policy.workspace, ".git")});
  for (const GrantedTree& tree : trees) layout.put(mount_kind(workspace_kind), tree.path, tree.path);

  std::vector<Grant> grants;
  TRY(resolve_grants(GrantKind::write, policy.files.write, grants, notify));
  TRY(resolve_grants(GrantKind::read, policy.files.read, grants, notify));
  TRY(resolve_grants(GrantKind::socket, policy.files.sockets, grants, notify));
  TRY(resolve_grants(GrantKind::device, policy.files.devices, grants, notify));
  // Outermost first within each kind, so that an inner grant finds itself covered.
  std::ranges::sort(grants, {}, [](const Grant& grant) {
    return std::pair(grant.kind != GrantKind::write, grant.resolved.path);
  });

  for (const Grant& grant : grants) {
    if (const auto vetted = vet(grant, off_limits); !vetted)
      return fail("{}: {}", describe(grant.origin), vetted.error().message);
    TRY(check_ceiling(policy, grant.kind, {grant.resolved.path, grant.origin}));
    for (const std::string& path : paths_for(grant.resolved.path)) {
      const auto is_this = [&](const GrantedTree& tree) { return tree.path == path; };
      if (std::ranges::any_of(trees, is_this))
        continue;  // `files.workspace` alone sets the workspace's rights.
      layout.show(mount_kind(grant.kind), path);
      const bool is_tree = grant.kind == GrantKind::read || grant.kind == GrantKind::write;
      if (!is_tree || is_within(path, policy.workspace)) continue;
      trees.push_back({path});
      // A rule may name it the way that the grant does, through a link.
      if (!grant.resolved.links.empty() && path == grant.resolved.path) trees.push_back({path, grant.typed});
    }
    if (grant.kind == GrantKind::device) add_device_descriptions(layout);
  }
  for (const Grant& grant : grants) {
    if (const Link* link = link_made_by_a_jail(grant.resolved, layout, policy.workspace)) {
      return fail("{}: the link {} could have been made by a jail; if you mean {}, name that",
                  describe(grant.origin), link->path, grant.resolved.path);
    }
    layout.add_links(grant.resolved.links);
  }
  return trees;
}

}  // namespace licol::view
