#include "supervisor/undo/revert/restore.h"

#include "sandbox/os/files.h"
#include "sandbox/os/host_files.h"
#include "supervisor/undo/revert/file_planner.h"
#include "supervisor/undo/revert/git_restore.h"

namespace licol::undo {
namespace {

// Only its attributes change.
bool stays(const FileEdit& edit) {
  return (edit.now.type() == S_IFDIR && edit.wanted->is_folder()) ||
         (edit.wanted->contents == Contents::unchanged && edit.text == nullptr);
}

// `file` may be an O_PATH descriptor.
Result<> give_attributes(const Fd& file, const Snapshot& snapshot) {
  const Status now = TRY(examine(file.get()));
  if (now.type() != snapshot.status.type()) return fail("it changed during the undo");
  const std::string itself = proc_path(file.get());
  if (now.group != snapshot.status.group) std::ignore = set_group(file, snapshot.status.group);
  // Or user.* attributes cannot be set.
  if ((~now.mode & (S_IRUSR | S_IWUSR)) != 0) chmod(itself.c_str(), now.permissions() | S_IRUSR | S_IWUSR);
  write_xattrs(file, snapshot.details().xattrs);
  TRY(sys(chmod(itself.c_str(), snapshot.status.permissions()), "set its mode"));
  const bool is_dated = !snapshot.is_folder() && snapshot.contents != Contents::unchanged;
  return is_dated ? set_modified(file.get(), "", snapshot.status.modified) : Result<>{};
}

Result<> give_attributes(const Name& name, const Snapshot& snapshot) {
  const Fd file = TRY(open_at(name.folder, name.name, O_PATH | O_NOFOLLOW));
  return give_attributes(file, snapshot);
}

class Restorer {
 public:
  Restorer(const Store& store, Editor& editor, const Progress& progress)
      : store_(store), editor_(editor), progress_(progress) {}

  // Removals first, which make room. Folders get their modes last, when nothing more goes into them.
  Result<> restore(const std::map<std::string_view, FileEdit>& edits) {
    total_ = edits.size();
    for (const auto& [path, edit] : edits) {
      if (edit.wanted->contents == Contents::moved) TRY(set_aside(*edit.wanted));
    }
    for (auto entry = edits.rbegin(); entry != edits.rend(); ++entry) {
      const auto& [path, edit] = *entry;
      if (!edit.now.exists() || stays(edit) || is_replaced_in_one_step(edit)) continue;
      TRY(check_is_as_planned(path, edit));
      TRY(editor_.remove(path));
      if (!edit.wanted->status.exists()) advance();
    }
    for (const auto& [path, edit] : edits) {
      if (!edit.wanted->status.exists()) continue;
      if (!stays(edit)) TRY(named(path, create(path, edit)));
      if (stays(edit) && !edit.wanted->is_folder()) TRY(set_attributes(path, *edit.wanted));
      advance();
    }
    for (auto entry = edits.rbegin(); entry != edits.rend(); ++entry) {
      if (entry->second.wanted->is_folder()) TRY(set_attributes(entry->first, *entry->second.wanted));
    }
    return {};
  }

 private:
  static Result<> named(std::string_view path, Result<> outcome) {
    if (!outcome) outcome.error().message = fmt::format("{}: {}", path, outcome.error().message);
    return outcome;
  }

  void advance() {
    if (progress_) progress_("restoring", ++done_, total_);
  }

  // On a full disk there is no room for both files.
  [[nodiscard]] bool is_replaced_in_one_step(const FileEdit& edit) const {
    return edit.now.type() == S_IFREG && edit.wanted->is_file() &&
           (editor_.keeps_record() || edit.text != nullptr);
  }

  Result<> check_is_as_planned(std::string_view path, const FileEdit& edit) {
    const Status now = editor_.tree().status_of(path);
    if (!now.exists() || is_untouched(edit.now, now) || (now.type() == S_IFDIR && edit.now.type() == S_IFDIR))
      return {};
    return fail("{} changed during the undo", path);
  }

  Result<> set_attributes(std::string_view path, const Snapshot& snapshot) {
    return named(path, editor_.change(path, Touch::attributes,
                                      [&](const Name& name) { return give_attributes(name, snapshot); }));
  }

  Result<> set_aside(const Snapshot& moved) {
    if (editor_.tree().status_of(waiting_name(moved)).exists()) return {};
    return editor_.rename(moved.details().target, waiting_name(moved));
  }

  Result<> create(std::string_view path, const FileEdit& edit) {
    const Snapshot& snapshot = *edit.wanted;
    TRY(check_is_as_planned(path, edit));
    if (snapshot.is_file()) return create_file(path, edit);
    return editor_.put(path, [&](const Name& name) -> Result<> {
      const char* own = name.name.c_str();
      if (snapshot.is_folder()) {
        TRY(sys(mkdirat(name.folder, own, 0700), "make it"));
        return {};
      }
      if (snapshot.status.type() == S_IFLNK) {
        TRY(sys(symlinkat(snapshot.details().target.c_str(), name.folder, own), "make it"));
        return set_modified(name.folder, name.name, snapshot.status.modified);
      }
      TRY(sys(mknodat(name.folder, own, snapshot.status.type() | 0600, 0), "make it"));
      return give_attributes(name, snapshot);
    });
  }

  Result<> create_file(std::string_view path, const FileEdit& edit) {
    const Snapshot& snapshot = *edit.wanted;
    if (snapshot.contents == Contents::moved) {
      TRY(set_attributes(waiting_name(snapshot), snapshot));
      return editor_.rename(waiting_name(snapshot), path);
    }
    const bool has_other_names = edit.text == nullptr && snapshot.status.links > 1;
    if (const auto first = restored_.find(snapshot.number); has_other_names && first != restored_.end())
      return editor_.link(first->second, path);
    if (has_other_names) restored_[snapshot.number] = path;
    return editor_.put(path, [&](const Name& name) -> Result<> {
      // The very file, so that it is again one with its other names.
      const std::optional<Name> original = has_other_names ? store_.original_of(snapshot) : std::nullopt;
      if (original && give_attributes(*original, snapshot) && link_over(*original, name)) return {};
      auto written = replace_file(
          name.folder, name.name, snapshot.status.permissions(), [&](const Fd& file) -> Result<> {
            TRY(edit.text != nullptr ? write_all(file.get(), *edit.text) : copy_saved(snapshot, file));
            return give_attributes(file, snapshot);
          });
      if (!lacks_room(written) || editor_.keeps_record() || edit.text != nullptr) return written;
      TRY(link_over(store_.name_of(snapshot.number), name));
      return give_attributes(name, snapshot);
    });
  }

  Result<> copy_saved(const Snapshot& snapshot, const Fd& file) const {
    const Fd source = TRY(store_.open(snapshot.number));
    return copy_contents(source, file);
  }

  const Store& store_;
  Editor& editor_;
  const Progress& progress_;
  std::map<std::uint64_t, std::string_view> restored_;
  std::size_t done_ = 0;
  std::size_t total_ = 0;
};

}  // namespace

Result<Restored> restore(const UndoPlan& plan, const Store& store, Editor& editor, git::Shell& shell,
                         const Progress& progress) {
  Restored restored;
  Result<> outcome = Restorer(store, editor, progress).restore(plan.files);
  for (const GitPlan& edits : plan.repositories) {
    if (outcome) outcome = restore_repository(edits, editor, shell, restored);
  }
  editor.tree().leave();
  TRY(outcome);
  return restored;
}

}  // namespace licol::undo
