#include "supervisor/stage/apply/tree_writer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "policy/syntax/units.h"
#include "sandbox/os/copy.h"
#include "sandbox/os/files.h"

namespace licol::stage {
namespace {

Result<> check_is_as_planned(const std::string& path, const TreeEdit& edit, undo::HostTree& host) {
  if (undo::is_untouched(edit.now, host.status_of(path))) return {};
  return fail("{} has just changed", path);
}

bool is_replaced_in_one_step(const TreeEdit& edit) {
  return edit.wanted.is_folder() ? edit.now.type() == S_IFDIR
                                 : edit.wanted.status.exists() && edit.now.type() != S_IFDIR;
}

Result<> write_entry(const std::string& path, const TreeEdit& edit, undo::HostTree& upper,
                     const undo::Name& name) {
  const undo::Snapshot& wanted = edit.wanted;
  if (wanted.is_folder()) {
    TRY(sys(mkdirat(name.folder, name.name.c_str(), (wanted.status.mode & ACCESSPERMS) | S_IRWXU), "make {}",
            path));
    return {};
  }
  if (!wanted.is_file()) {
    const std::string passing = passing_name();
    TRY(sys(symlinkat(wanted.details().target.c_str(), name.folder, passing.c_str()), "make {}", path));
    const auto renamed =
        sys(renameat(name.folder, passing.c_str(), name.folder, name.name.c_str()), "make {}", path);
    if (!renamed) unlinkat(name.folder, passing.c_str(), 0);
    return renamed.map([](int /*zero*/) {});
  }
  return replace_file(
      name.folder, name.name, wanted.status.mode & ACCESSPERMS, [&](const Fd& file) -> Result<> {
        TRY(edit.text ? write_all(file.get(), *edit.text)
                      : upper.open_to_read(path).and_then(
                            [&](const Fd& staged) { return copy_contents(staged, file); }));
        // A source file gets the present time, so that the user's next build takes it for new.
        if (wanted.ignored_length > 0)
          TRY(set_modified(file.get(), "", std::min(wanted.status.modified, wall_clock_now())));
        if (const auto old = edit.now.type() == S_IFREG ? open_at(name.folder, name.name, O_PATH | O_NOFOLLOW)
                                                        : fail("new"))
          write_xattrs(file, read_xattrs(*old));
        return {};
      });
}

Result<> set_folders_mode(const std::string& path, mode_t mode, const undo::Name& name) {
  const Fd folder = TRY(open_at(name.folder, name.name, O_PATH | O_DIRECTORY | O_NOFOLLOW));
  const Status now = TRY(examine(folder.get()));
  TRY(sys(chmod(proc_path(folder.get()).c_str(), (now.permissions() & ~mode_t{ACCESSPERMS}) | mode),
          "set the mode of {}", path));
  return {};
}

}  // namespace

Result<> check_can_write(const TreePlan& plan, const Bases& bases) {
  struct statvfs disk {};
  TRY(sys(fstatvfs(bases.workspace().folder().get(), &disk), "examine the workspace"));
  std::uint64_t room = disk.f_bavail * disk.f_frsize;
  undo::HostTree host(bases.workspace());
  undo::HostTree upper(bases.upper());
  for (const auto& [path, edit] : plan.edits) {
    TRY(check_is_as_planned(path, edit, host));
    // Holes stay holes. Each hard link becomes a copy.
    struct stat staged {};
    if (const auto name = edit.wanted.is_file() ? upper.find(path) : fail("no file"))
      fstatat(name->folder, name->name.c_str(), &staged, AT_SYMLINK_NOFOLLOW);
    const std::uint64_t bytes = 512 * static_cast<std::uint64_t>(staged.st_blocks);
    if (bytes > room)
      return fail("the stage's files need more than the {} that are free",
                  policy::format_size(disk.f_bavail * disk.f_frsize));
    room -= bytes;
  }
  return {};
}

void remove_passing_files(const TreePlan& plan, const Bases& bases, const undo::Changes& changes) {
  std::set<std::string> folders;
  for (const auto& [path, edit] : plan.edits) folders.insert(undo::folder_of(path));
  undo::HostTree host(bases.workspace());
  for (const std::string& folder : folders) {
    const auto place = host.find(undo::path_in(folder, "any"));
    for (const FolderEntry& entry : place ? entries_in(place->folder) : std::vector<FolderEntry>{}) {
      const std::string path = undo::path_in(folder, entry.name);
      if (is_passing_name(entry.name) && !changes.contains(path))
        unlinkat(place->folder, entry.name.c_str(), 0);
    }
  }
}

Result<> write_tree(const TreePlan& plan, const Bases& bases, const HostRules& rules, undo::Editor& editor) {
  undo::HostTree upper(bases.upper());
  for (auto entry = plan.edits.rbegin(); entry != plan.edits.rend(); ++entry) {
    const auto& [path, edit] = *entry;
    if (!edit.now.exists() || is_replaced_in_one_step(edit)) continue;
    TRY(check_is_as_planned(path, edit, editor.tree()));
    TRY(editor.remove(path));
  }
  for (const auto& [path, edit] : plan.edits) {
    if (!edit.wanted.status.exists() || (edit.wanted.is_folder() && is_replaced_in_one_step(edit))) continue;
    if (is_replaced_in_one_step(edit)) TRY(check_is_as_planned(path, edit, editor.tree()));
    TRY(editor.put(path, [&, &path = path, &edit = edit](const undo::Name& name) {
      return write_entry(path, edit, upper, name);
    }));
  }
  // Last, when nothing more goes into them. The next run must be able to look for secrets in each.
  for (auto entry = plan.edits.rbegin(); entry != plan.edits.rend(); ++entry) {
    const std::string& path = entry->first;
    const mode_t mode = (entry->second.wanted.status.mode & ACCESSPERMS) | S_IRUSR | S_IXUSR;
    if (!entry->second.wanted.is_folder()) continue;
    if (name_of(path) == ".git") TRY(rules.note_new_repository(bases.workspace().absolute(path)));
    if ((editor.tree().status_of(path).mode & ACCESSPERMS) == mode) continue;
    TRY(editor.change(path, undo::Touch::attributes,
                      [&](const undo::Name& name) { return set_folders_mode(path, mode, name); }));
  }
  editor.tree().leave();
  return {};
}

}  // namespace licol::stage
