#include "supervisor/undo/revert/git_writer.h"

#include <thread>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/host/account.h"

namespace licol::undo {
namespace {

constexpr int kTriesForLock = 100;
constexpr std::chrono::milliseconds kBetweenTries{20};
constexpr std::int64_t kNanosecondsOfSecond = 1'000'000'000;

}  // namespace

Result<> GitWriter::make_folders(const std::string& folder) {
  if (tree_.status_of(folder).exists()) return {};
  TRY(make_folders(folder_of(folder)));
  return editor_.put(folder, [&](const Name& name) -> Result<> {
    TRY(sys(mkdirat(name.folder, name.name.c_str(), ACCESSPERMS), "make {}", folder));
    return {};
  });
}

// Such a folder would be in the way of a ref with its name. refs/heads and the like stay.
Result<> GitWriter::remove_empty_folders(std::string folder, const std::string& top) {
  for (; is_within(folder_of(folder_of(folder)), top) && tree_.is_empty_folder(folder);
       folder = folder_of(folder))
    TRY(editor_.remove(folder));
  return {};
}

Result<> GitWriter::with_lock(const std::string& path, const Act& act) {
  const std::string lock = path + ".lock";
  TRY(make_folders(folder_of(path)));
  for (int tries = 1;; ++tries) {
    auto taken = tree_.status_of(lock).exists() ? fail_with(EEXIST, "take {}", lock)
                                                : editor_.put(lock, [](const Name& name) {
                                                    return create_file(name.folder, name.name, "", 0644);
                                                  });
    if (taken) break;
    if (!failed_with(taken, EEXIST) || tries == kTriesForLock) return taken;
    std::this_thread::sleep_for(kBetweenTries);
  }
  Result<> done = act();
  if (!editor_.remove(lock)) {
    // Off the record, as when the disk is full: git would stay locked out.
    if (const auto name = tree_.find(lock)) unlinkat(name->folder, name->name.c_str(), 0);
  }
  return done;
}

Result<> GitWriter::write(const std::string& path, const std::string& text,
                          std::optional<std::int64_t> modified) {
  const Status now = tree_.status_of(path);
  if (text.empty() || now.type() == S_IFDIR) TRY(editor_.remove(path));
  if (text.empty()) return {};
  const mode_t mode = now.type() == S_IFREG ? now.permissions() | S_IRUSR : mode_for_new_files();
  return editor_.put(path, [&](const Name& name) {
    return replace_file(name.folder, name.name, mode, [&](const Fd& file) -> Result<> {
      TRY(write_all(file.get(), text));
      return modified ? set_modified(file.get(), "", *modified) : Result<>{};
    });
  });
}

Result<> GitWriter::rewrite(const std::string& path, const Rewrite& edit) {
  return with_lock(path, [&]() -> Result<> {
    const std::string text =
        TRY(tree_.status_of(path).type() == S_IFREG ? tree_.read(path, kMostGitFileBytes) : "");
    const std::string edited = TRY(edit(text));
    return edited == text ? Result<>{} : write(path, edited);
  });
}

Result<> GitWriter::set_ref(const GitPath& ref, const std::string& now, const std::string& wanted) {
  const Act act = [&]() -> Result<> {
    if (refs_.value_of(tree_, ref) != now) return fail("{} has just changed", describe_ref(ref));
    if (!wanted.empty()) return write(ref.path(), wanted + '\n');
    // The packed value goes first, or it would show for a moment.
    if (refs_.packed_in(tree_, ref.folder)->contains(ref.name)) {
      TRY(rewrite(path_in(ref.folder, "packed-refs"),
                  [&](const std::string& text) { return git::without_packed_refs(text, {ref.name}); }));
    }
    if (tree_.status_of(ref.path()).type() != S_IFDIR) TRY(editor_.remove(ref.path()));
    return tree_.status_of(ref.reflog()).type() == S_IFREG ? editor_.remove(ref.reflog()) : Result<>{};
  };
  TRY(with_lock(ref.path(), act));
  if (!wanted.empty()) return {};
  TRY(remove_empty_folders(folder_of(ref.path()), path_in(ref.folder, "refs")));
  return remove_empty_folders(folder_of(ref.reflog()), path_in(ref.folder, "logs/refs"));
}

Result<> GitWriter::log(const GitPath& ref, const std::string& old_id, const std::string& new_id) {
  if (!git::is_object_id(new_id)) return {};
  const std::string path = ref.reflog();
  const std::string line = fmt::format("{} {} licol <licol@localhost> {} +0000{}",
                                       git::is_object_id(old_id) ? old_id : std::string(2 * id_bytes_, '0'),
                                       new_id, wall_clock_now() / kNanosecondsOfSecond, kUndoLogMessage);
  const Status now = tree_.status_of(path);
  // A file with other names is written anew, as a jail's would be.
  if (now.type() == S_IFREG && now.links == 1) {
    return editor_.change(path, Touch::contents, [&](const Name& name) -> Result<> {
      const Fd file = TRY(open_at(name.folder, name.name, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK));
      return write_all(file.get(), line);
    });
  }
  const bool keeps_one =
      (ref.name == "HEAD" || ref.name.starts_with("refs/heads/") || ref.name.starts_with("refs/remotes/")) &&
      tree_.status_of(path_in(ref.folder, "logs")).exists();
  if (now.type() != S_IFREG && !keeps_one) return {};
  return rewrite(path, [&](const std::string& text) { return text + line; });
}

Result<> GitWriter::edit_index(const IndexEdit& edit) {
  const std::string path = path_in(edit.git_folder, "index");
  return with_lock(path, [&]() -> Result<> {
    const Status now = tree_.status_of(path);
    std::optional<git::Index> index =
        index_in(now.exists() ? tree_.read(path, kMostGitFileBytes) : "", edit.git_folder,
                 [&](const std::string& other) { return tree_.read(other, kMostGitFileBytes).value_or(""); });
    if (!index) return fail("{} changed during the undo", path);
    std::vector<git::IndexEntry>& entries = index->entries;
    std::erase_if(entries, [&](const git::IndexEntry& entry) { return edit.entries.contains(entry.path); });
    const auto kept = std::ssize(entries);
    for (const auto& [name, stages] : edit.entries) {
      // With nothing remembered of the file, git reads it.
      for (const git::IndexEntry& entry : stages) entries.emplace_back(entry).stat = {};
    }
    std::ranges::inplace_merge(entries, entries.begin() + kept, {}, &git::IndexEntry::path);
    // git trusts what it remembers only of files that are older than the index.
    return write(path, git::write_index(*index, id_bytes_),
                 now.exists() ? std::optional(now.modified) : std::nullopt);
  });
}

}  // namespace licol::undo
