#include "sandbox/broker/copy_up.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>

#include "sandbox/broker/syscall.h"
#include "sandbox/os/copy.h"
#include "sandbox/os/files.h"
#include "sandbox/os/status.h"
#include "sandbox/os/unlock.h"

namespace licol::sandbox {
namespace {

constexpr int kDeepestCopyUp = 128;  // Each level holds descriptors.

Result<> copy_up_at_depth(int parent, const std::string& name, int depth);

Result<> move_entry(int from, int to, const std::string& name, int depth) {
  const auto move = [&] {
    return outcome_of(renameat2(from, name.c_str(), to, name.c_str(), RENAME_NOREPLACE));
  };
  auto moved = move();
  if (!failed_with(moved, EXDEV) && !failed_with(moved, EACCES)) return moved;
  if (!failed_with(moved, EACCES)) return copy_up_at_depth(from, name, depth + 1).and_then(move);
  // A folder's own ".." changes, which takes the right to write it.
  const Status locked = TRY(examine(from, name));
  const Fd folder = TRY(open_at(from, name, O_PATH | O_DIRECTORY | O_NOFOLLOW));
  if ((locked.mode & S_IWUSR) != 0) return moved;
  TRY(outcome_of(chmod(proc_path(folder.get()).c_str(), locked.permissions() | S_IWUSR)));
  moved = move_entry(from, to, name, depth);
  if (const auto now = open_at(moved ? to : from, name, O_PATH | O_DIRECTORY | O_NOFOLLOW))
    chmod(proc_path(now->get()).c_str(), locked.permissions());
  return moved;
}

Result<> move_entries(int from, int to, int depth) {
  for (const FolderEntry& entry : entries_in(from)) TRY(move_entry(from, to, entry.name, depth));
  return {};
}

Result<> copy_up_at_depth(int parent, const std::string& name, int depth) {
  if (depth > kDeepestCopyUp) return answer(EXDEV);
  const Status before = TRY(examine(parent, name));
  if (before.type() != S_IFDIR) return answer(EXDEV);
  const Unlocked old = TRY(Unlocked::open(parent, name, S_IRWXU));
  const std::string passing = passing_name();
  TRY(outcome_of(mkdirat(parent, passing.c_str(), S_IRWXU)));
  const Fd fresh = TRY(open_at(parent, passing, O_PATH | O_DIRECTORY | O_NOFOLLOW));
  const Xattrs xattrs = read_xattrs(old.fd());
  // Over the old one, which must be empty by then.
  auto replaced = move_entries(old.fd().get(), fresh.get(), depth).and_then([&] {
    return outcome_of(renameat(parent, passing.c_str(), parent, name.c_str()));
  });
  if (!replaced) {
    std::ignore = move_entries(fresh.get(), old.fd().get(), depth);
    unlinkat(parent, passing.c_str(), AT_REMOVEDIR);
    return replaced;
  }
  write_xattrs(fresh, xattrs);
  TRY(outcome_of(chmod(proc_path(fresh.get()).c_str(), before.permissions())));
  return set_modified(fresh.get(), "", before.modified);
}

}  // namespace

Result<> copy_up_folder(int parent, const std::string& name) {
  return copy_up_at_depth(parent, name, 0);
}

}  // namespace licol::sandbox
