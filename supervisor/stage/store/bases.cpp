#include "supervisor/stage/store/bases.h"

#include <fcntl.h>

#include "sandbox/os/copy.h"
#include "sandbox/os/files.h"
#include "sandbox/os/unlock.h"
#include "supervisor/git/user_settings.h"
#include "supervisor/undo/store/records.h"
#include "supervisor/view/overlays.h"
#include "supervisor/view/stand_in_files.h"

namespace licol::stage {
namespace {

using undo::Contents;
using undo::RecordKind;
using undo::Snapshot;

constexpr const char* kBasesFile = "bases";
constexpr const char* kUnfinishedLink = "unfinished";
constexpr const char* kEarlierBasesFile = "earlier-bases";

undo::IgnoreRules hosts_ignore_rules(const Account& account, const std::string& workspace) {
  return {workspace, git::user_rules_for(account, workspace).ignore_list, view::read_for_ignore_rules};
}

}  // namespace

Bases::Bases(const Account& account, Stage stage, undo::Workspace workspace, undo::Workspace upper)
    : stage_(std::move(stage)),
      workspace_(std::move(workspace)),
      upper_(std::move(upper)),
      store_(stage_.folder),
      ignore_rules_(hosts_ignore_rules(account, stage_.workspace)),
      unfinished_since_(
          parse_number<std::int64_t>(read_link(AT_FDCWD, join(stage_.folder, kUnfinishedLink)).value_or(""))
              .value_or(0)) {}

Result<std::unique_ptr<Bases>> Bases::load(const Account& account, const Stage& stage) {
  undo::Workspace workspace = TRY(undo::Workspace::open(stage.workspace));
  undo::Workspace upper = TRY(undo::Workspace::open(stage.tree().upper()));
  auto bases = std::make_unique<Bases>(account, stage, std::move(workspace), std::move(upper));
  if (const Result<> read = bases->read_log(join(stage.folder, kBasesFile)); !failed_with(read, ENOENT))
    TRY(read);
  return bases;
}

Result<> Bases::read_log(const std::string& file) {
  const Fd log = TRY(open_at(AT_FDCWD, file, O_RDONLY));
  TRY(undo::read_records(log, [&](undo::SnapshotRecord record) {
    if (record.kind == RecordKind::again) {
      bases_.erase(record.path);
    } else {
      bases_[record.path] = std::move(record.snapshot);
    }
  }));
  return {};
}

Result<> Bases::rewrite_log() {
  std::string bytes(undo::kSnapshotsHeader);
  for (const auto& [path, base] : bases_) bytes += encode(RecordKind::before, path, base);
  const Fd folder = TRY(open_at(AT_FDCWD, stage_.folder, O_PATH | O_DIRECTORY));
  TRY(replace_file(folder.get(), kBasesFile, 0600, bytes));
  log_ = TRY(open_at(folder.get(), kBasesFile, O_WRONLY | O_APPEND));
  return {};
}

Result<> Bases::set(const std::string& path, Snapshot base) {
  if (!log_) TRY(rewrite_log());  // Its last record may be torn.
  TRY(write_all(log_.get(), encode(RecordKind::before, path, base)));
  bases_[path] = std::move(base);
  return {};
}

std::uint16_t Bases::ignored_length(const std::string& path, bool is_folder) {
  const std::string absolute = workspace_.absolute(path);
  const std::size_t length = ignore_rules_.ignored_length(absolute, is_folder);
  return static_cast<std::uint16_t>(length == 0 ? 0 : length - (absolute.size() - path.size()));
}

bool Bases::is_hosts_repository(const std::string& path) const {
  return name_of(path) == ".git" && view::status_on_host(workspace_.absolute(path)).type() == S_IFDIR;
}

Result<> Bases::mark_unfinished(std::int64_t since) {
  unfinished_since_ = since;
  TRY(sys(symlink(std::to_string(since).c_str(), join(stage_.folder, kUnfinishedLink).c_str()),
          "start the stage {}", stage_.name));
  return {};
}

// What git ignores is never merged.
Result<> Bases::keep_contents(const std::string& path, undo::HostTree& tree, Snapshot& base) {
  base.set_xattrs({});
  base.ignored_length = ignored_length(path, base.is_folder());
  if (!base.is_file()) return {};
  base.contents = Contents::lost;
  if (base.ignored_length > 0) return {};
  if (numbers_ == 0) numbers_ = store_.highest_number();
  const undo::Name name = TRY(tree.find(path));
  base.number = ++numbers_;
  if (store_.copy(base.number, name, undo::Need::moved).value_or(false)) base.contents = Contents::saved;
  return {};
}

Result<> Bases::capture(const std::string& path, undo::HostTree& tree, const Look& look) {
  Snapshot base = TRY(tree.capture(path, undo::HostTree::Digesting::skip));
  TRY(keep_contents(path, tree, base));
  // Afterwards, so that a change during the copy counts.
  if (base.status.exists() && !base.is_folder() && tree.status_of(path).changed > look.seen_until)
    base.contents = Contents::unknown;
  return set(path, std::move(base));
}

// Only once, since the stage never sees what the host puts there later.
Result<> Bases::note_removed_folder(const std::string& path, const Look& look) {
  undo::HostTree tree(workspace_, 0);
  for (std::vector due{path}; !due.empty();) {
    const std::string folder = std::move(due.back());
    due.pop_back();
    const auto opened = open_without_links(workspace_.folder().get(), folder, O_PATH | O_DIRECTORY);
    for (const FolderEntry& entry : opened ? entries_in(opened->get()) : std::vector<FolderEntry>{}) {
      const std::string inner = join(folder, entry.name);
      if (is_hosts_repository(inner) || look.is_secret(workspace_.absolute(inner))) continue;
      if (!bases_.contains(inner)) TRY(capture(inner, tree, look));
      if (entry.type == S_IFDIR && bases_.at(inner).contents != Contents::lost) due.push_back(inner);
    }
  }
  Snapshot base = bases_.at(path);
  base.contents = Contents::lost;
  return set(path, std::move(base));
}

Result<> Bases::note_folder(const std::string& path, int parent, const Look& look) {
  const Unlocked folder =
      TRY(Unlocked::open(parent, path.empty() ? "." : name_of(path), look.enters ? 0 : S_IRUSR | S_IXUSR));
  if (view::is_opaque(folder.fd()))
    return bases_.at(path).is_folder() ? note_removed_folder(path, look) : Result<>{};
  if (look.enters) look.enters(path, folder.fd());
  const Fd listed = TRY(open_at(folder.fd().get(), ".", O_RDONLY | O_DIRECTORY));
  const std::vector<FolderEntry> entries = TRY(list_folder(listed.get()));
  // The host has got a folder where the stage had made one. What the stage has in there is its own.
  const bool was_new = !path.empty() && !bases_.at(path).status.exists();
  for (const FolderEntry& entry : entries) {
    const std::string inner = undo::path_in(path, entry.name);
    if (was_new && !bases_.contains(inner)) TRY(set(inner, {}));
    const Result<> noted = note_entry(inner, listed.get(), look);
    if (!look.enters) TRY(noted);  // What a jail keeps from us now is left for the end.
  }
  undo::HostTree tree(workspace_, 0);
  return was_new ? capture(path, tree, look) : Result<>{};
}

Result<> Bases::note_entry(const std::string& path, int folder, const Look& look) {
  if (is_hosts_repository(path)) return {};
  const std::string absolute = workspace_.absolute(path);
  const Status staged = TRY(examine(folder, name_of(path)));
  const auto known = bases_.find(path);
  if (!staged.exists()) {
    // A name that the host had leaves a whiteout, so this one was the stage's own.
    if (known == bases_.end() || known->second.status.exists()) return {};
    bases_.erase(known);
    return log_ ? write_all(log_.get(), encode(RecordKind::again, path, {})) : rewrite_log();
  }
  undo::HostTree tree(workspace_, 0);
  if (known == bases_.end()) {
    const auto may_be_hosts = [&] {
      const auto file = open_at(folder, name_of(path), O_PATH | O_NOFOLLOW);
      return tree.status_of(path).exists() ||
             (file && staged.type() == S_IFREG && view::may_be_copied_up(*file));
    };
    if (staged.type() != S_IFDIR && may_be_hosts() && look.is_secret(absolute)) {
      if (!look.enters)
        TRY(sys(unlinkat(folder, name_of(path).c_str(), 0), "take {} out of the stage", path));
      return {};
    }
    TRY(capture(path, tree, look));
  }
  const Snapshot& base = bases_.at(path);
  if (base.is_folder() && base.contents == Contents::lost) return {};
  if (staged.type() != S_IFDIR) return base.is_folder() ? note_removed_folder(path, look) : Result<>{};
  const bool is_shared =
      base.is_folder() || (!base.status.exists() && tree.status_of(path).type() == S_IFDIR);
  return is_shared ? note_folder(path, folder, look) : Result<>{};
}

Result<> Bases::note(const std::string& path, const Look& look) {
  // The stage may have removed a folder above it since.
  if (view::hides(upper_.path(), undo::folder_of(path))) return {};
  undo::HostTree tree(upper_, 0);
  const undo::Name name = TRY(tree.find(path));
  return note_entry(path, name.folder, look);
}

Result<> Bases::note_all(const Look& look) {
  return note_folder("", upper_.folder().get(), look);
}

Result<> Bases::note_folders_now_shared(const IsSecret& is_secret) {
  undo::HostTree tree(workspace_, 0);
  std::vector<std::string> shared;
  for (const auto& [path, base] : bases_) {
    if (!base.status.exists() && tree.status_of(path).type() == S_IFDIR) shared.push_back(path);
  }
  for (const std::string& path : shared)
    TRY(note(path, {is_secret, unfinished_since_, [](const std::string&, const Fd&) {}}));
  return {};
}

Result<> Bases::finish(const IsSecret& is_secret) {
  chmod(upper_.path().c_str(), examine(upper_.folder().get()).value_or(Status{}).permissions() | S_IRWXU);
  TRY(note_all({is_secret, unfinished_since_}));
  undo::HostTree tree(upper_);
  const auto is_gone = [&](const auto& entry) {
    return !entry.second.status.exists() && !tree.status_of(entry.first).exists();
  };
  if (std::erase_if(bases_, is_gone) > 0 || log_) TRY(rewrite_log());
  log_.reset();
  unfinished_since_ = 0;
  unlink(join(stage_.folder, kUnfinishedLink).c_str());
  return {};
}

Result<> Bases::advance(const std::vector<std::string>& paths, const std::string& run_folder) {
  std::string earlier(undo::kSnapshotsHeader);
  undo::HostTree staged(upper_);
  undo::HostTree host(workspace_);
  for (const std::string& path : paths) {
    earlier += encode(RecordKind::before, path, value_of(bases_, path));
    Snapshot base = TRY(staged.capture(path, undo::HostTree::Digesting::skip));
    if (view::is_whiteout(base.status)) base = {};
    // `finish` must still find out what the stage has made in a new folder.
    if (base.is_folder() && !value_of(bases_, path).status.exists()) {
      bases_.try_emplace(path);
      continue;
    }
    TRY(keep_contents(path, staged, base));
    // With no copy, only the host's file can stand for it.
    if (base.is_file() && base.contents == Contents::lost) base.status = host.status_of(path);
    if (base.is_folder() && view::hides(upper_.path(), path)) base.contents = Contents::lost;
    bases_[path] = std::move(base);
  }
  staged.leave();
  TRY(create_file(AT_FDCWD, join(run_folder, kEarlierBasesFile), earlier, 0600));
  TRY(rewrite_log());
  return finish([](const std::string& /*path*/) { return false; });
}

Result<> Bases::follow_restored_files() {
  undo::HostTree host(workspace_);
  for (auto& [path, base] : bases_) {
    if (!base.is_file() || base.contents != Contents::lost) continue;
    const Status now = host.status_of(path);
    if (now.mode == base.status.mode && now.size == base.status.size && now.modified == base.status.modified)
      base.status = now;
  }
  return rewrite_log();
}

Result<bool> Bases::take_back(const std::string& run_folder) {
  const std::string file = join(run_folder, kEarlierBasesFile);
  // A later stage of the same name has other copies under the same numbers.
  const Status earlier = TRY(examine(AT_FDCWD, file));
  const Status made = TRY(examine(AT_FDCWD, join(stage_.folder, "format")));
  if (!earlier.exists() || earlier.modified < made.modified) return false;
  TRY(read_log(file));
  TRY(rewrite_log());
  unlink(file.c_str());
  return true;
}

}  // namespace licol::stage
