#include "supervisor/stage/store/git_state.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <set>

#include "policy/syntax/text.h"
#include "sandbox/os/copy.h"
#include "sandbox/os/files.h"
#include "sandbox/os/unlock.h"
#include "supervisor/git/refs.h"
#include "supervisor/git/repository.h"
#include "supervisor/host/resolve.h"
#include "supervisor/host/state.h"
#include "supervisor/undo/store/git_paths.h"
#include "supervisor/view/overlays.h"

namespace licol::stage {
namespace {

// Each is copied, or else hidden.
constexpr std::string_view kOwnState =
    "HEAD packed-refs refs logs reftable shallow MERGE_HEAD MERGE_MSG MERGE_MODE SQUASH_MSG CHERRY_PICK_HEAD "
    "REVERT_HEAD REBASE_HEAD BISECT_LOG BISECT_START rebase-merge rebase-apply sequencer index";
// What a git command on the host holds while it runs would stop the stage's.
constexpr std::string_view kHostsLocks =
    "index.lock HEAD.lock packed-refs.lock config.lock shallow.lock gc.pid gc.log";
// One of these changes with each command that changes the state.
constexpr std::string_view kTellingState =
    "HEAD index packed-refs logs/HEAD FETCH_HEAD logs/refs/stash refs/heads refs/tags reftable";
constexpr int kDeepestSubmodule = 16;

Result<> copy_state_file(const std::string& from, const std::string& to, const Status& status) {
  const auto source = open_without_links(AT_FDCWD, from, O_RDONLY | O_NONBLOCK);
  if (failed_with(source, ENOENT)) return {};
  if (!source) return tl::unexpected(source.error());
  const Fd copy = TRY(open_at(AT_FDCWD, to, O_WRONLY | O_CREAT | O_EXCL, status.mode & ACCESSPERMS));
  TRY(copy_contents(*source, copy));
  // git trusts what it remembers only of files that are older than the index.
  return set_modified(copy.get(), "", status.modified);
}

Result<> copy_state_entry(const std::string& from, const std::string& to, const Status& status) {
  if (status.type() == S_IFREG && !from.ends_with(".lock")) return copy_state_file(from, to, status);
  if (status.type() != S_IFDIR) return {};
  TRY(sys(mkdir(to.c_str(), status.permissions() | S_IRWXU), "make {}", to));
  for (const FolderEntry& entry : entries_in(AT_FDCWD, from, O_NOFOLLOW)) {
    const std::string inner = join(from, entry.name);
    TRY(copy_state_entry(inner, join(to, entry.name), examine(AT_FDCWD, inner).value_or(Status{})));
  }
  return {};
}

// The overlay shows the mode of the topmost layer's folder.
Result<> make_folder_like(const std::string& model, const std::string& folder) {
  if (exists(folder)) return {};
  TRY(make_folder_like(parent_of(model), parent_of(folder)));
  const Status status = TRY(examine(AT_FDCWD, model));
  TRY(sys(mkdir(folder.c_str(), S_IRWXU), "make {}", folder));
  TRY(sys(chmod(folder.c_str(), status.permissions() | S_IRWXU), "make {}", folder));
  return {};
}

Result<> copy_state(const std::string& git_folder, const std::string& start) {
  TRY(make_folder_like(git_folder, start));
  for (const std::string_view name : split(kOwnState, " ")) {
    const Status status = TRY(examine(AT_FDCWD, join(git_folder, name)));
    const std::string copy = join(start, name);
    TRY(copy_state_entry(join(git_folder, name), copy, status));
    if (status.type() == S_IFDIR) TRY(view::make_opaque(copy));
    if (!exists(copy) && status.type() != S_IFLNK) TRY(view::make_whiteout(copy));
  }
  for (const std::string_view name : split(kHostsLocks, " ")) TRY(view::make_whiteout(join(start, name)));
  return {};
}

// A submodule's name may have slashes.
Result<> copy_submodules_state(const std::string& folder, const std::string& start, int depth) {
  if (depth > kDeepestSubmodule) return {};
  for (const FolderEntry& entry : entries_in(AT_FDCWD, folder, O_NOFOLLOW)) {
    if (entry.type != S_IFDIR) continue;
    const bool is_git_folder = exists(join(join(folder, entry.name), "HEAD"));
    if (is_git_folder) TRY(copy_state(join(folder, entry.name), join(start, entry.name)));
    const std::string next = is_git_folder ? join(entry.name, "modules") : entry.name;
    TRY(copy_submodules_state(join(folder, next), join(start, next), depth + 1));
  }
  return {};
}

Result<std::string> read_in_layer(const std::string& path) {
  const Fd file = TRY(open_without_links(AT_FDCWD, path, O_PATH));
  if (examine(file.get()).value_or(Status{}).type() != S_IFREG) return fail("{} is no file", path);
  return read_file(AT_FDCWD, proc_path(file.get()), undo::kMostGitFileBytes);
}

}  // namespace

GitState::GitState(const Stage& stage, std::string folder, const std::string& own_folder)
    : folder_(std::move(folder)),
      own_(relative_to(own_folder, folder_)),
      area_(is_within(folder_, stage.workspace) ? stage.tree() : stage.git()),
      inside_(is_within(folder_, stage.workspace) ? relative_to(folder_, stage.workspace) : ""),
      upper_of_tree_(stage.tree().upper()),
      is_sha256_(git::uses_sha256(stage.workspace)) {}

std::optional<GitState> GitState::of(const Stage& stage) {
  const std::optional<std::string> own = git::git_folder_of(stage.workspace);
  if (!own || !git::outside_git_folder(stage.workspace) || !exists(join(*own, "HEAD"))) return std::nullopt;
  return GitState(stage, git::common_folder_of(*own), *own);
}

std::string GitState::version_on_host() const {
  std::string version;
  for (const std::string& folder : {folder_, join(folder_, own_)}) {
    for (const std::string_view name : split(kTellingState, " ")) {
      const Status status = examine(AT_FDCWD, join(folder, name)).value_or(Status{});
      version += fmt::format("{} {} {}\n", status.inode.number, status.size, status.changed);
    }
  }
  return version;
}

std::optional<git::Index> GitState::index_at(const std::string& path) const {
  const std::string bytes = read_in_layer(path).value_or("");
  if (bytes.empty()) return git::Index{};
  return git::parse_index(
      bytes, is_sha256_ ? git::kSha256Bytes : git::kSha1Bytes,
      [&](const std::string& name) { return read_in_layer(join(join(folder_, own_), name)).value_or(""); });
}

std::optional<git::Index> GitState::index_at_start() const {
  return index_at(join(join(start(), own_), "index"));
}

// `git status` writes the index anew. Returns false, and drops none, if the stage has changed more than that.
Result<bool> GitState::drop_refreshed_indexes() const {
  if (view::hides(area_.upper(), inside_)) return false;
  if (!exists(upper())) return true;
  std::vector<std::string> indexes;
  const auto check = [&](const std::string& path, const Status& status) -> Result<> {
    const auto is_state = [](std::string_view name) { return policy::is_listed(kOwnState, name); };
    if (status.type() == S_IFDIR || std::ranges::none_of(split(path, "/"), is_state)) return {};
    const auto now = name_of(path) == "index" ? index_at(join(upper(), path)) : std::nullopt;
    const auto then = now ? index_at(join(start(), path)) : std::nullopt;
    if (!now || !then || now->entries != then->entries) return fail("it has changed");
    indexes.push_back(join(upper(), path));
    return {};
  };
  if (!walk_below(AT_FDCWD, upper(), "", check)) return false;
  for (const std::string& index : indexes) TRY(sys(unlink(index.c_str()), "remove {}", index));
  return true;
}

// On top of the user's commit, the stage's version of such a file would take that commit back.
bool GitState::has_changed_what_the_host_has() const {
  if (entries_in(AT_FDCWD, upper_of_tree_).empty()) return false;
  std::set<std::pair<std::string, std::string>> differing;
  for (const auto& index : {index_at_start(), index_at(join(join(folder_, own_), "index"))}) {
    if (!index) return true;
    for (const git::IndexEntry& entry : index->entries) {
      if (const auto [place, is_new] = differing.emplace(entry.path, entry.id); !is_new)
        differing.erase(place);
    }
  }
  return std::ranges::any_of(differing,
                             [&](const auto& entry) { return view::hides(upper_of_tree_, entry.first); });
}

bool GitState::has_own_stash() const {
  const undo::GitPath stash{folder_, std::string(undo::kStash)};
  const std::string now = commit_of(stash, true);
  // After `git stash pop`, an older one of the user's is on top.
  return !now.empty() && now != commit_of(stash, false) &&
         !contains(read_in_layer(join(start(), "logs/refs/stash")).value_or(""), now);
}

std::vector<std::string> GitState::other_changed_branches() const {
  constexpr std::string_view kBranches = "refs/heads";
  const git::Refs packed = packed_refs(true);
  const git::Refs packed_at_start = packed_refs(false);
  std::set<std::string> refs;
  for (const auto& [ref, id] : packed) {
    if (id != value_of(packed_at_start, ref)) refs.insert(ref);
  }
  if (const auto loose = open_without_links(AT_FDCWD, join(upper(), kBranches), O_PATH | O_DIRECTORY)) {
    std::ignore = walk_below(loose->get(), ".", std::string(kBranches),
                             [&](const std::string& ref, const Status& /*status*/) {
                               refs.insert(ref);
                               return Result<>{};
                             });
  }
  const std::array known{std::string(), head(), head_at_start()};
  std::vector<std::string> names;
  for (const std::string& ref : refs) {
    const std::string commit = is_within(ref, kBranches) ? commit_of({folder_, ref}, true, packed) : "";
    if (!contains(known, commit) && commit != commit_of({folder_, ref}, false, packed_at_start))
      names.push_back(relative_to(ref, kBranches));
  }
  return names;
}

Result<> GitState::start_or_follow() const {
  const std::string version_file = area_.start() + ".version";
  const std::string version = version_on_host();
  if (read_file(AT_FDCWD, version_file) == version) return {};
  if (exists(version_file) && has_changed_what_the_host_has()) return {};
  const bool may_follow = TRY(drop_refreshed_indexes());
  if (!may_follow) return {};

  // Beside the old one, which a kill then leaves whole.
  const std::string next = area_.start() + ".next";
  if (exists(next)) TRY(remove_what_jails_left(next));
  TRY(make_private_folders(next));
  const std::string copy = join(next, inside_);
  for (const std::string& part : std::set<std::string>{"", own_}) {
    TRY(copy_state(join(folder_, part), join(copy, part)));
    TRY(copy_submodules_state(join(join(folder_, part), "modules"), join(join(copy, part), "modules"), 0));
  }
  TRY(sys(renameat2(AT_FDCWD, next.c_str(), AT_FDCWD, area_.start().c_str(), RENAME_EXCHANGE), "replace {}",
          area_.start()));
  TRY(remove_what_jails_left(next));
  const Fd file = TRY(open_at(AT_FDCWD, version_file, O_WRONLY | O_CREAT | O_TRUNC, 0600));
  return write_all(file.get(), version);
}

Result<std::string> GitState::read(const std::string& host_path, bool with_upper) const {
  const std::string relative = relative_to(host_path, folder_);
  const bool is_in_upper = with_upper && view::hides(area_.upper(), undo::path_in(inside_, relative));
  return read_in_layer(join(is_in_upper ? upper() : start(), relative));
}

git::Refs GitState::packed_refs(bool with_upper) const {
  return git::parse_packed_refs(read(join(folder_, "packed-refs"), with_upper).value_or(""));
}

std::string GitState::commit_of(const undo::GitPath& name, bool with_upper, const git::Refs& packed) const {
  return undo::follow_ref(name, [&](const undo::GitPath& ref) {
    const auto loose = read(ref.path(), with_upper);
    return loose ? std::string(trim(*loose)) : value_of(packed, ref.name);
  });
}

}  // namespace licol::stage
