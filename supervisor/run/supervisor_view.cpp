#include "supervisor/run/supervisor_view.h"

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/git/objects.h"
#include "supervisor/git/repository.h"
#include "supervisor/host/state.h"
#include "supervisor/view/mount_points.h"

namespace licol {
namespace {

using Kind = sandbox::Shown::Kind;
using sandbox::MountKind;

// The supervisor reaches a jail's own files through that jail's root. It needs the host's only to watch them,
// to save them for undo, and to run git and its helpers.
bool is_only_for_jails(const sandbox::Mount& mount) {
  return is_within(mount.source, "/etc") || is_within(mount.source, "/sys") || mount.source != mount.path;
}

// What git tracks decides on the secrets and the protected files in a tree. A `.git` file and a list of
// alternates could name any folder, so each must be a repository's.
std::vector<std::string> repository_round(const std::string& tree) {
  const std::optional<std::string> top = git::find_top_level(tree);
  if (!top) return {};
  std::vector<std::string> paths{join(*top, ".git")};
  if (const auto outside = git::outside_git_folder(*top).value_or(std::nullopt)) paths.push_back(*outside);
  for (const std::string& objects : git::object_folders(paths.back())) {
    if (std::string real = resolve_as_far_as_possible(objects).path; name_of(real) == "objects")
      paths.push_back(std::move(real));
  }
  return paths;
}

}  // namespace

Result<SupervisorView> SupervisorView::plan(const RunSpec& spec, const view::ViewPlan& plan,
                                            const RunJails& jails) {
  const Account& account = spec.account;
  SupervisorView view;
  view.state_folder_ = resolve_as_far_as_possible(account.state_folder).path;
  std::map<std::string, Kind> wanted{
      {"/proc", Kind::read_only}, {"/dev/null", Kind::device}, {"/etc/ld.so.cache", Kind::read_only}};
  const auto want = [&](const std::string& path, Kind kind) { wanted[path] = std::max(wanted[path], kind); };
  for (const view::GrantedTree& tree : plan.trees) {
    want(tree.path, Kind::read_only);
    if (tree.path != spec.policy.workspace && !plan.layout.is_writable(tree.path)) continue;
    for (const std::string& path : repository_round(tree.path)) want(path, Kind::read_only);
  }
  for (const JailHandle* jail : jails.all()) {
    for (const sandbox::Mount& mount : jail->spec.view.mounts) {
      if (mount.is_overlay()) {
        want(mount.layers.lower.back(), Kind::read_only);
      } else if (mount.kind == MountKind::guarded || mount.kind == MountKind::writable) {
        want(mount.source, Kind::writable);
        if (mount.kind == MountKind::writable) want(mount.source + view::kPlacedList, Kind::writable);
      } else if (mount.kind == MountKind::read_only && !is_only_for_jails(mount)) {
        want(mount.source, Kind::read_only);
      } else if (mount.kind == MountKind::link && !is_within(mount.path, "/dev") &&
                 read_link(AT_FDCWD, mount.path) == mount.source) {
        view.entries_[mount.path] = {Kind::link, mount.source};
      }
    }
  }
  want(plan.home + view::kPlacedList, Kind::writable);
  const Fd helper = TRY(open_helper("licol-reader"));
  const std::string program = TRY(read_link(AT_FDCWD, proc_path(helper.get())));
  want(parent_of(program), Kind::read_only);
  for (const std::string& part : {join("runs", key_for(spec.policy.workspace)), std::string("listings"),
                                  std::string("history"), std::string("made"), std::string("workspaces")}) {
    TRY(make_private_folders(join(account.state_folder, part)));
    want(join(view.state_folder_, part), Kind::writable);
  }
  TRY(open_lock_of_trees(account));
  want(join(view.state_folder_, "trees.lock"), Kind::writable);
  if (spec.stage)
    want(join(join(join(view.state_folder_, "stages"), key_for(spec.policy.workspace)), *spec.stage),
         Kind::writable);
  if (spec.output_folder) want(*spec.output_folder, Kind::writable);

  for (const auto& [path, kind] : wanted) view.put(path, kind);
  for (const Link& link : resolve_as_far_as_possible(account.state_folder).links)
    view.entries_[link.path] = {Kind::link, link.target};
  return view;
}

void SupervisorView::show(const std::string& path, Kind kind) {
  const Resolved real = resolve_as_far_as_possible(path);
  for (const Link& link : real.links) entries_[link.path] = {Kind::link, link.target};
  if (is_within(real.path, state_folder_)) return;
  put(real.path, kind);
  for (const std::string& part :
       kind == Kind::writable ? repository_round(real.path) : std::vector<std::string>{})
    put(part, Kind::read_only);
}

bool SupervisorView::shows_all_of(const std::string& folder) const {
  const std::string real = resolve_as_far_as_possible(folder).path;
  return kind_at(real) > Kind::empty && !is_within(real, "/proc") && !is_within(state_folder_, real);
}

Kind SupervisorView::kind_at(std::string path) const {
  for (;; path = parent_of(path)) {
    const auto found = entries_.find(path);
    if (found != entries_.end() && found->second.kind != Kind::link) return found->second.kind;
    if (path == "/") return Kind::empty;
  }
}

void SupervisorView::put(const std::string& real_path, Kind kind) {
  if (kind_at(real_path) >= kind) return;
  entries_[real_path] = {kind};
  // It has the log-ins, what the user has trusted, and other projects' runs.
  if (is_within(state_folder_, real_path)) entries_[state_folder_] = {Kind::empty};
}

}  // namespace licol
