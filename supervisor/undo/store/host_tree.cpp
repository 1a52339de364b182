#include "supervisor/undo/store/host_tree.h"

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"
#include "supervisor/undo/store/records.h"

namespace licol::undo {
namespace {

// Files as small as source code always get a digest.
constexpr std::uint64_t kFreelyDigestedBytes = 64 << 10;

}  // namespace

Result<Workspace> Workspace::open(const std::string& path) {
  Fd folder = TRY(open_without_links(AT_FDCWD, path, O_PATH | O_DIRECTORY));
  return Workspace(path, std::move(folder));
}

std::string Workspace::absolute(std::string_view path) const {
  return path.starts_with('/') ? std::string(path) : join(path_, path);
}

std::string path_from(const std::string& workspace, std::string_view absolute) {
  return is_within(absolute, workspace) ? relative_to(absolute, workspace) : std::string(absolute);
}

std::string folder_of(std::string_view path) {
  return path == "/" || !contains(path, '/') ? "" : parent_of(path);
}

std::string path_in(std::string_view folder, std::string_view name) {
  return folder.empty() ? std::string(name) : join(folder, name);
}

bool is_inside(std::string_view path, std::string_view folder) {
  return folder.empty() ? !path.starts_with('/') : is_within(path, folder);
}

void HostTree::leave() {
  entered_.reset();
  folder_.reset();
  while (!unlocked_.empty()) unlocked_.pop_back();
}

Result<> HostTree::enter(const std::string& folder) {
  auto opened =
      open_without_links(workspace_.folder().get(), folder.empty() ? "." : folder, O_PATH | O_DIRECTORY);
  if (failed_with(opened, ELOOP) || failed_with(opened, ENOTDIR)) return fail_with(ENOENT, "find {}", folder);
  if (!opened && (!failed_with(opened, EACCES) || rights_ == 0)) return tl::unexpected(opened.error());
  if (opened && (rights_ == 0 || faccessat(opened->get(), ".", static_cast<int>(rights_ >> 6), 0) == 0)) {
    folder_ = std::move(*opened);
    return {};
  }
  const std::string top = TRY(read_link(AT_FDCWD, proc_path(workspace_.folder().get())));
  const std::string whole = folder.starts_with('/') ? folder : join(top, folder);
  std::vector<std::string_view> names = split(whole, "/");
  names.insert(names.begin(), "/");
  for (const std::string_view& name : names) {
    Unlocked next = TRY(Unlocked::open(unlocked_.empty() ? AT_FDCWD : unlocked_.back().fd().get(),
                                       std::string(name), &name == &names.back() ? rights_ : S_IXUSR));
    const Status status = TRY(examine(next.fd().get()));
    if (status.type() != S_IFDIR) return fail_with(ENOENT, "find {}", folder);
    unlocked_.push_back(std::move(next));
  }
  return {};
}

Result<Name> HostTree::find(std::string_view path) {
  if (path.empty()) {
    leave();
    std::string top = TRY(read_link(AT_FDCWD, proc_path(workspace_.folder().get())));
    folder_ = TRY(open_without_links(AT_FDCWD, parent_of(top), O_PATH | O_DIRECTORY));
    return Name{folder_.get(), top == "/" ? "." : name_of(top)};
  }
  if (std::string folder = folder_of(path); entered_ != folder) {
    leave();
    TRY(enter(folder));
    entered_ = std::move(folder);
  }
  return Name{folder_ ? folder_.get() : unlocked_.back().fd().get(), path == "/" ? "." : name_of(path)};
}

Status HostTree::status_of(std::string_view path) {
  Status status = find(path)
                      .and_then([](const Name& found) { return examine(found.folder, found.name); })
                      .value_or(Status{});
  status.inode.born = 0;
  return status;
}

bool HostTree::is_empty_folder(std::string_view path) {
  const auto entries = find(path)
                           .and_then([](const Name& found) {
                             return open_at(found.folder, found.name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
                           })
                           .and_then([](const Fd& folder) { return list_folder(folder.get()); });
  return entries && entries->empty();
}

Result<Fd> HostTree::open_to_read(std::string_view path) {
  const Name found = TRY(find(path));
  Fd file =
      TRY(rights_ != 0 ? licol::open_to_read(found.folder, found.name)
                       : open_at(found.folder, found.name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY));
  // A program may just have set the time of access. Only the file's owner can ask for this.
  fcntl(file.get(), F_SETFL, O_NONBLOCK | O_NOATIME);
  return file;
}

Result<std::string> HostTree::read(std::string_view path, std::size_t most_bytes) {
  const Fd file = TRY(open_to_read(path));
  return read_all(file.get(), most_bytes);
}

bool HostTree::may_digest(std::uint64_t size) {
  if (size <= kFreelyDigestedBytes) return true;
  if (size > std::min(kMostDigestedBytes, digest_budget_)) return false;
  digest_budget_ -= size;
  return true;
}

Result<Snapshot> HostTree::capture(std::string_view path, Digesting digesting) {
  const auto found = find(path);
  if (failed_with(found, ENOENT)) return Snapshot{};
  if (!found) return tl::unexpected(found.error());
  Snapshot snapshot;
  snapshot.status = TRY(examine(found->folder, found->name));
  snapshot.status.inode.born = 0;  // overlayfs changes it on the first write.
  if (snapshot.status.type() == S_IFLNK) {
    std::string target = TRY(read_link(found->folder, found->name));
    snapshot.set_target(std::move(target));
  }
  if (!snapshot.is_file() && !snapshot.is_folder()) return snapshot;

  // Reading user.* attributes takes the right to read. Someone else's private file has none that we could
  // change.
  auto file = open_at(found->folder, found->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
  std::optional<Unlocked> unlocked;
  if (failed_with(file, EACCES) && rights_ != 0) {
    Unlocked lent = TRY(Unlocked::open(found->folder, found->name, S_IRUSR));
    file = open_at(AT_FDCWD, proc_path(unlocked.emplace(std::move(lent)).fd().get()), O_RDONLY | O_NONBLOCK);
  }
  if (!file) return snapshot;
  snapshot.set_xattrs(read_xattrs(*file));
  if (digesting == Digesting::take && snapshot.is_file() && may_digest(snapshot.status.size))
    snapshot.digest = TRY(digest_of(*file));
  return snapshot;
}

}  // namespace licol::undo
