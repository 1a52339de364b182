#include "supervisor/run/late_mounts.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "sandbox/kernel/mounts.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/view/home.h"
#include "supervisor/view/mount_points.h"
#include "supervisor/view/stand_in_files.h"
#include "supervisor/view/system.h"

namespace licol {
namespace {

using sandbox::Mount;
using sandbox::MountKind;

view::Layout layout_of(const JailHandle& jail) {
  view::Layout layout;
  for (const Mount& mount : jail.spec.view.mounts) layout.put(mount);
  return layout;
}

// A stage's is written through its overlay, which would not notice anything else.
bool is_stored_home(const Mount* mount) {
  return mount != nullptr && mount->kind == MountKind::writable && !mount->is_overlay();
}

// The top of the jail's own folder that holds the path, to be written, and the path from there.
Result<std::pair<Fd, std::string>> own_folder_above(const JailHandle& jail, const std::string& path) {
  const view::Layout layout = layout_of(jail);
  const Mount* over = layout.mount_over(path);
  if (over != nullptr && over->kind != MountKind::writable && over->kind != MountKind::scratch)
    return fail("{} lies in {}, which the jail has already", path, over->path);
  Fd top = TRY(over == nullptr ? jail.ns_helper->open_root_to_write()
                               : jail.root->open(over->path, O_PATH | O_DIRECTORY));
  return std::pair(std::move(top), relative_to(path, over == nullptr ? "/" : over->path));
}

Result<> add_links(const JailHandle& jail, const std::vector<Link>& links) {
  const view::Layout layout = layout_of(jail);
  for (const Link& link : links) {
    const Mount* over = layout.mount_over(link.path);
    if (is_stored_home(over)) {
      TRY(view::add_link(*over, link));
    } else if (jail.root->examine(link.path).value_or(Status{}).type() != S_IFLNK) {
      const auto [top, relative] = TRY(own_folder_above(jail, link.path));
      TRY(view::force_link(top, relative, link.target));
    }
  }
  return {};
}

Result<Fd> mount_point_for(JailHandle& jail, const std::string& path, bool is_folder) {
  const view::Layout layout = layout_of(jail);
  if (const Mount* over = layout.mount_over(path); is_stored_home(over)) {
    std::vector<Fd> locks = TRY(view::add_mount_point(*over, path, is_folder));
    std::ranges::move(locks, std::back_inserter(jail.home_locks));
  } else if (jail.root->examine(path).value_or(Status{}).type() != (is_folder ? S_IFDIR : S_IFREG)) {
    const auto [top, relative] = TRY(own_folder_above(jail, path));
    TRY(is_folder ? view::force_folder(top, relative).map([](const Fd& /*folder*/) {})
                  : view::force_file(top, relative, ""));
  }
  return jail.root->open(path, O_PATH);
}

Result<> cover_secrets(const JailHandle& jail, const Fd& top, const Mount& mount,
                       const view::ViewPlan& plan) {
  const int mask_store = jail.confinement.mask_store.get();
  const auto cover = [&](const std::string& path, const std::string& substitute) -> Result<> {
    const auto target =
        open_without_links(top.get(), "./" + relative_to(path, mount.path), O_PATH | O_NOFOLLOW);
    if (failed_with(target, ENOENT)) return {};
    const Status status = TRY(target.and_then([](const Fd& file) { return examine(file.get()); }));
    const Fd source = TRY(open_at(mask_store,
                                  !substitute.empty()        ? substitute
                                  : status.type() == S_IFDIR ? sandbox::kFolderMask
                                                             : sandbox::kFileMask,
                                  O_PATH));
    return substitute.empty() ? jail.ns_helper->cover(source, *target)
                              : jail.ns_helper->substitute(source, *target);
  };
  for (const std::string& path : plan.view.masked) TRY(cover(path, ""));
  for (std::size_t number = plan.first_substitute;
       const auto& [path, contents, mode] : plan.view.substitutes) {
    const std::string name = sandbox::name_of_substitute(number++);
    TRY(create_file(mask_store, name, contents, mode));
    TRY(cover(path, name));
  }
  return {};
}

}  // namespace

Result<> check_takes_mount(const JailHandle& jail, const sandbox::Zones& zones, const Mount& mount) {
  const std::string& path = mount.path;
  const auto refuse = [&](const std::string& why) {
    return fail("{} {}; start the run again with that option", path, why);
  };
  if (mount.kind == MountKind::socket) return {};
  const std::vector<Mount>& mounts = jail.spec.view.mounts;
  const auto is_own = [&](const Mount& other) { return other.path == path && other.source != path; };
  if (zones.has_mount_below(path) || std::ranges::any_of(mounts, is_own))
    return refuse("holds something that the jail has already");
  // Landlock's rights there would pass down into it.
  const bool is_file_to_read =
      mount.kind == MountKind::read_only && view::status_on_host(path).type() == S_IFREG;
  const bool is_native = jail.spec.view.writes_natively;
  if (is_native && mount.kind == MountKind::guarded)
    return refuse("needs the write broker, which a run in a stage starts without");
  const auto is_written_natively = [&](const Mount& other) {
    return is_native && is_within(path, other.path) &&
           zone_of(other, jail.spec.view) != sandbox::Zone::closed;
  };
  if ((zones.zone_at(path) == sandbox::Zone::free || std::ranges::any_of(mounts, is_written_natively)) &&
      !is_file_to_read)
    return refuse("lies in a folder that the jail writes freely");
  return {};
}

Result<> add_late_tree(JailHandle& jail, sandbox::Zones& zones, const Mount& mount,
                       const view::ViewPlan& plan, const std::string& name) {
  const int mask_store = jail.confinement.mask_store.get();
  const Fd source = TRY(open_without_links(AT_FDCWD, mount.path, O_PATH));
  const Status status = TRY(examine(source.get()));
  const bool is_folder = status.type() == S_IFDIR;
  const bool is_writable = mount.kind == MountKind::guarded && jail.late_grants.writes;
  const std::uint64_t attributes = !is_writable                         ? sandbox::kMountReadOnly
                                   : jail.spec.view.runs_what_it_writes ? sandbox::kMountWritable
                                                                        : sandbox::kMountSubstitute;

  TRY(sys(is_folder ? mkdirat(mask_store, name.c_str(), 0700) : mknodat(mask_store, name.c_str(), S_IFREG, 0),
          "prepare {}", mount.path));
  const Fd place = TRY(open_at(mask_store, name, O_PATH));
  TRY(jail.ns_helper->copy_in(mount.path, source, place, attributes));
  const Fd top = TRY(open_at(mask_store, name, O_PATH));
  const Status staged = TRY(examine(top.get()));
  TRY(cover_secrets(jail, top, mount, plan));

  const Fd target = TRY(mount_point_for(jail, mount.path, is_folder));
  zones.add(mount.path, is_writable ? sandbox::Zone::guarded : sandbox::Zone::closed, staged.mount);
  TRY(jail.ns_helper->move(top, target));
  return add_links(jail, plan.links);
}

Result<> add_late_socket(const JailHandle& jail, const Mount& mount, const std::string& typed,
                         const std::string& name) {
  const Fd source = TRY(open_without_links(AT_FDCWD, mount.path, O_PATH));
  const std::string place = join(view::kSuppliedFolder, name);
  TRY(add_links(jail, {{mount.path, place}}));
  TRY(sys(mknodat(jail.confinement.mask_store.get(), join(sandbox::kSupplied, name).c_str(), S_IFREG, 0),
          "prepare {}", mount.path));
  const Fd target = TRY(jail.root->open(place, O_PATH));
  TRY(jail.ns_helper->copy_in(mount.path, source, target, sandbox::kMountReadOnly));
  return add_links(jail, resolve_as_far_as_possible(typed).links);
}

}  // namespace licol
