#include "supervisor/stage/store/mounts.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include <algorithm>

#include "sandbox/os/files.h"
#include "sandbox/os/mount_table.h"
#include "supervisor/host/state.h"
#include "supervisor/stage/store/git_state.h"
#include "supervisor/view/mount_points.h"
#include "supervisor/view/stand_in_files.h"

namespace licol::stage {
namespace {

using sandbox::Mount;
using sandbox::MountKind;

constexpr const char* kOtherStateFolder =
    "set XDG_STATE_HOME to a folder on ext4, XFS or btrfs; in a container, to a volume";

std::vector<MountLine> hosts_mounts() {
  return parse_mount_table(read_file(AT_FDCWD, "/proc/self/mountinfo", kMaxMountTableBytes).value_or(""));
}

// Without privilege, the kernel makes no overlay of a folder that has one.
std::optional<std::string> mount_below(const std::string& folder, const std::vector<MountLine>& mounts) {
  const auto found = std::ranges::find_if(
      mounts, [&](const MountLine& mount) { return mount.path != folder && is_within(mount.path, folder); });
  return found == mounts.end() ? std::nullopt : std::optional(found->path);
}

Result<sandbox::Layers> prepare_area(const Area& area, const std::string& lower) {
  for (const std::string& folder : {area.upper(), area.work(), area.start()})
    TRY(make_private_folders(folder));
  // The overlay's top has the mode of its upper layer.
  TRY(sys(chmod(area.upper().c_str(), view::status_on_host(lower).permissions() | S_IRWXU), "prepare {}",
          area.upper()));
  TRY(view::clear_work_folder(area.work()));
  return sandbox::Layers{{area.start(), lower}, area.upper(), area.work()};
}

}  // namespace

Result<> check_can_stage(const std::string& tree, const std::string& state_folder) {
  const auto refuse = [&](const std::string& why, const std::string& remedy) {
    return fail("no stage can be made of {}, since {}. Remedy: {}", tree, why, remedy);
  };
  const std::string state = resolve_as_far_as_possible(state_folder).path;
  if (is_within(state, tree))
    return refuse("licol keeps stages in there, in " + state, "set XDG_STATE_HOME to a folder outside it");
  if (const auto mount = mount_below(tree, hosts_mounts()))
    return refuse("another file system is mounted in it, at " + *mount,
                  "unmount that, or work without --stage");
  // The jail has one user and one group, and the kernel copies no other's file into the upper layer.
  if (const Status top = view::status_on_host(tree); top.user != geteuid() || top.group != getegid())
    return refuse(fmt::format("it belongs to {}:{}, and not to your user and group", top.user, top.group),
                  fmt::format("run `chown -R {}:{}` on it, or start licol as that user and group", geteuid(),
                              getegid()));

  TRY(make_private_folders(state));
  struct statfs system {};
  TRY(sys(statfs(state.c_str(), &system), "examine {}", state));
  if (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == NFS_SUPER_MAGIC)
    return refuse(state + " lies on a file system that cannot hold an overlay's changes", kOtherStateFolder);
  if (getxattr(state.c_str(), "user.overlay.opaque", nullptr, 0) < 0 && errno == EOPNOTSUPP)
    return refuse(state + " lies on a file system without extended attributes", kOtherStateFolder);
  return {};
}

Result<> add_to_plan(const LockedStage& stage, view::ViewPlan& plan) {
  const std::optional<GitState> git = GitState::of(stage);
  std::vector<std::pair<Area, std::string>> areas{{stage.tree(), stage.workspace}};
  if (git && !is_within(git->folder(), stage.workspace)) {
    TRY(check_can_stage(git->folder(), plan.owner_of_home.state_folder));
    areas.emplace_back(stage.git(), git->folder());
  }
  for (const auto& [area, tree] : areas) {
    sandbox::Layers layers = TRY(prepare_area(area, tree));
    plan.layout.put(plan.staged.emplace_back(Mount{MountKind::guarded, tree, tree, std::move(layers)}));
  }
  if (git) TRY(git->start_or_follow());

  // It starts with the caches of the runs before. What a stage puts there, no later run obeys.
  sandbox::Layers of_home = TRY(prepare_area(stage.home(), plan.home));
  plan.layout.put({MountKind::writable, plan.jail_home, stage.home().upper(), std::move(of_home)});
  plan.view.mounts = plan.layout.mounts();
  // Or a write would go to the copy, and be lost in silence.
  for (sandbox::Substitute& substitute : plan.view.substitutes) {
    if (plan.stage_over(substitute.path) != nullptr) substitute.mode &= ~mode_t{0222};
  }
  return {};
}

void write_natively_if_possible(sandbox::View& view) {
  const auto is_hosts = [](const Mount& mount) {
    return mount.kind == MountKind::guarded || mount.kind == MountKind::writable;
  };
  if (std::ranges::any_of(view.mounts,
                          [&](const Mount& mount) { return is_hosts(mount) && !mount.is_overlay(); }))
    return;

  // Landlock's right to write passes down into a read-only mount, where it would open the host's named pipes.
  // An overlay has pipes of its own.
  std::vector<Mount> mounts = view.mounts;
  std::vector<MountLine> on_host;
  for (Mount& mount : mounts) {
    const auto passes_rights_down = [&](const Mount& outer) {
      return (is_hosts(outer) || outer.kind == MountKind::scratch || outer.kind == MountKind::layered) &&
             is_within(mount.path, outer.path);
    };
    if (mount.kind != MountKind::read_only || mount.is_overlay() ||
        std::ranges::none_of(view.mounts, passes_rights_down))
      continue;
    const mode_t type = view::status_on_host(mount.source).type();
    if (type == S_IFREG) continue;
    if (on_host.empty()) on_host = hosts_mounts();
    if (type != S_IFDIR || mount_below(mount.source, on_host)) return;
    mount.layers.lower = {mount.source};
  }
  view.mounts = std::move(mounts);
  view.writes_natively = true;
}

}  // namespace licol::stage
