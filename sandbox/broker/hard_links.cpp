#include "sandbox/broker/hard_links.h"

#include "sandbox/os/copy.h"
#include "sandbox/os/files.h"
#include "sandbox/os/host_files.h"
#include "sandbox/os/text.h"

namespace licol::sandbox {

bool HardLinks::has_foreign_names(const Status& file) const {
  if (file.type() != S_IFREG || file.links < 2) return false;
  const std::scoped_lock lock(mutex_);
  const auto names = known_.find(file.inode);
  return names == known_.end() || file.links > names->second.count;
}

void HardLinks::linked(const Status& file, const std::string& new_path) {
  if (has_foreign_names(file)) return;
  const std::scoped_lock lock(mutex_);
  known_[file.inode] = {file.links + 1, new_path};
}

void HardLinks::unlinked(const Status& file) {
  const std::scoped_lock lock(mutex_);
  const auto names = known_.find(file.inode);
  if (names != known_.end() && --names->second.count == 0) known_.erase(names);
}

std::string HardLinks::latest_name(const Status& file) const {
  const std::scoped_lock lock(mutex_);
  return value_of(known_, file.inode).latest;
}

Result<Status> separate(const JailRoot& root, WriteHandler& write_handler, Caller& caller,
                        const Entry& entry) {
  const Fd folder = TRY(root.open(parent_of(entry.path), O_PATH | O_DIRECTORY));
  const std::string name = name_of(entry.path);
  const auto fill = [&](const Fd& copy) -> Result<> {
    const Fd shared = TRY(open_at(folder.get(), name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
    TRY(copy_contents(shared, copy));
    write_xattrs(copy, read_xattrs(shared));
    std::ignore = set_group(copy, entry.status.group);
    return set_modified(copy.get(), "", entry.status.modified);
  };
  const mode_t mode = entry.status.mode & ACCESSPERMS;
  TRY(write_handler.change(caller, entry, Aspect::inode, mode,
                           [&] { return replace_file(folder.get(), name, mode, fill); }));
  return examine(folder.get(), name);
}

}  // namespace licol::sandbox
