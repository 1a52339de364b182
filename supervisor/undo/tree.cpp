#include "supervisor/undo/tree.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol::undo {

Tree::Tree(const Fd& above, const std::string& workspace, mode_t rights)
    : above_(above.get()), top_(workspace == "/" ? "." : name_of(workspace)), rights_(rights) {}

Result<Fd> open_above(const std::string& workspace) {
  return open_without_links(AT_FDCWD, parent_of(workspace), O_PATH | O_DIRECTORY);
}

void Tree::leave() {
  entered_.reset();
  folder_.reset();
  unlocked_.clear();
}

Result<Name> Tree::find(const std::string& path) {
  const std::string wanted = join(top_, folder_of(path));
  if (path.empty() || entered_ != wanted) leave();
  if (path.empty()) return Name{above_, top_};
  if (!entered_) {
    auto folder = open_without_links(above_, wanted, O_PATH | O_DIRECTORY);
    if (failed_with(folder, ELOOP) || failed_with(folder, ENOTDIR)) return fail_with(ENOENT, "find {}", path);
    if (!folder && !failed_with(folder, EACCES)) return tl::unexpected(folder.error());
    if (folder && faccessat(folder->get(), ".", static_cast<int>(rights_ >> 6), 0) == 0) {
      folder_ = std::move(*folder);
    } else {
      for (const std::string_view name : split(wanted, "/")) {
        Unlocked next = TRY(Unlocked::open(unlocked_.empty() ? above_ : unlocked_.back().fd().get(),
                                           std::string(name), rights_));
        const Status status = TRY(examine(next.fd().get()));
        if (status.type() != S_IFDIR) return fail_with(ENOENT, "find {}", path);
        unlocked_.push_back(std::move(next));
      }
    }
    entered_ = wanted;
  }
  return Name{folder_ ? folder_.get() : unlocked_.back().fd().get(), name_of(path)};
}

Result<Fd> Tree::open_to_read(const std::string& path) {
  const Name found = TRY(find(path));
  return licol::open_to_read(found.folder, found.name);
}

Result<Image> Tree::capture(const std::string& path, Digest digest) {
  const auto found = find(path);
  if (failed_with(found, ENOENT)) return Image{};
  if (!found) return tl::unexpected(found.error());
  Image image;
  image.status = TRY(examine(found->folder, found->name));
  image.status.inode.born = 0;  // overlayfs changes it on the first write.
  if (image.status.type() == S_IFLNK) image.target = TRY(read_link(found->folder, found->name));
  if (!image.is_file() && !image.is_folder()) return image;

  // Reading user.* attributes takes the right to read. Someone else's private file has none that we could
  // change.
  auto file = open_at(found->folder, found->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
  std::optional<Unlocked> unlocked;
  if (failed_with(file, EACCES)) {
    Unlocked lent = TRY(Unlocked::open(found->folder, found->name, S_IRUSR));
    file = open_at(AT_FDCWD, proc_path(unlocked.emplace(std::move(lent)).fd().get()), O_RDONLY | O_NONBLOCK);
  }
  if (!file) return image;
  image.xattrs = read_xattrs(*file);
  if (digest == Digest::take && image.is_file() &&
      image.status.size <= std::min(kMostDigestedBytes, digest_budget_)) {
    digest_budget_ -= image.status.size;
    image.digest = TRY(digest_of(*file));
  }
  return image;
}

Result<std::string> digest_of(const Fd& file) {
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  std::array<char, 65536> block;
  for (off_t offset = 0;;) {
    const ssize_t size = TRY(sys(pread(file.get(), block.data(), block.size(), offset), "read a file"));
    if (size == 0) break;
    XXH3_128bits_update(&state, block.data(), static_cast<std::size_t>(size));
    offset += size;
  }
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace licol::undo
