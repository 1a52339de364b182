// Making, removing, linking and moving names.
#include <sys/socket.h>
#include <sys/un.h>

#include <cstdio>
#include <cstring>

#include "sandbox/broker/turn.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol::sandbox {
namespace {

Result<mode_t> type_made_by(const Call& call) {
  if (call.operation == Operation::make_folder) return S_IFDIR;
  if (call.operation == Operation::make_symlink) return S_IFLNK;
  const mode_t type = (call.mode & S_IFMT) == 0 ? S_IFREG : call.mode & S_IFMT;
  if (type == S_IFREG || type == S_IFIFO || type == S_IFSOCK) return type;
  return answer(type == S_IFCHR || type == S_IFBLK || type == S_IFDIR ? EPERM : EINVAL);
}

}  // namespace

Result<Reply> Turn::make() {
  const mode_t type = TRY(type_made_by(call_));
  const std::string target = TRY(type == S_IFLNK ? caller_.path(call_.second.address) : std::string());
  Slot slot = TRY(claim(call_.path));
  slot.entry.target = target;
  if (!slot.is_brokered()) return leave_to_kernel(slot);
  if (slot.found.is_dots() || slot.entry.status.exists()) return answer(EEXIST);
  if (must_wait_to_create(slot)) return Reply{Reply::Kind::alone};
  if (type != S_IFLNK) TRY(borrow_umask());
  const int folder = slot.found.folder.get();
  const std::string name = slot.found.as_typed();
  TRY(warden_of(slot.zone).create(caller_, slot.entry, type, [&] {
    if (type == S_IFDIR) return outcome_of(mkdirat(folder, name.c_str(), call_.mode));
    if (type == S_IFLNK) return outcome_of(symlinkat(target.c_str(), folder, name.c_str()));
    return outcome_of(mknodat(folder, name.c_str(), call_.mode, 0));
  }));
  return Reply{};
}

Result<Reply> Turn::remove() {
  if ((call_.flags & ~AT_REMOVEDIR) != 0) return answer(EINVAL);
  const Slot slot = TRY(claim(call_.path));
  if (!slot.is_brokered()) return leave_to_kernel(slot);
  const bool wants_folder = call_.flags == AT_REMOVEDIR;
  const Status& status = slot.entry.status;
  if (slot.found.is_dots())
    return answer(!wants_folder ? EISDIR : slot.found.name == "." ? EINVAL : ENOTEMPTY);
  if (!status.exists()) return answer(ENOENT);
  TRY(warden_of(slot.zone).remove(caller_, slot.entry, [&]() -> Result<> {
    // From outside its namespace, the kernel would let us remove a mount point, and the mount with it.
    if (slot.is_mount_point()) return answer(EBUSY);
    return outcome_of(unlinkat(slot.found.folder.get(), slot.found.as_typed().c_str(), call_.flags));
  }));
  ground_.commons.hard_links.unlinked(status);
  return Reply{};
}

Result<Reply> Turn::link() {
  if ((call_.flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)) != 0) return answer(EINVAL);
  const std::string path = TRY(caller_.path(call_.path.address));
  if (path.empty() && (call_.flags & AT_EMPTY_PATH) == 0) return answer(ENOENT);
  const Last last = (call_.flags & AT_SYMLINK_FOLLOW) != 0 ? Last::follow : Last::keep;
  Fd file = TRY(Lookup(ground_.root, caller_).open(call_.path.folder, path, last));
  const Slot to = TRY(claim(call_.second));
  if (!to.is_brokered()) return leave_to_kernel(to);
  if (to.found.is_dots() || to.entry.status.exists()) return answer(EEXIST);
  if (to.found.slash) return answer(ENOENT);
  const Object from = TRY(claim(std::move(file)));
  const bool is_elsewhere = from.entry.status.mount != to.mount;
  if (from.zone == Zone::closed || (is_elsewhere && from.zone != to.zone))
    return answer(is_elsewhere ? EXDEV : ENOENT);
  TRY(warden_of(to.zone).link(caller_, from.entry, to.entry, [&] {
    return outcome_of(linkat(AT_FDCWD, proc_path(from.file.get()).c_str(), to.found.folder.get(),
                             to.found.name.c_str(), AT_SYMLINK_FOLLOW));
  }));
  if (to.zone == Zone::guarded) ground_.commons.hard_links.linked(from.entry.status, to.entry.path);
  return Reply{};
}

Result<Reply> Turn::rename() {
  const auto flags = static_cast<unsigned>(call_.flags);
  if (flags != 0 && flags != RENAME_NOREPLACE && flags != RENAME_EXCHANGE) return answer(EINVAL);
  const bool exchange = flags == RENAME_EXCHANGE;
  const Slot from = TRY(claim(call_.path));
  const Slot to = TRY(claim(call_.second));
  if (from.mount != to.mount) return answer(EXDEV);
  if (!to.is_brokered()) return leave_to_kernel(to);
  if (from.found.is_dots()) return answer(EBUSY);
  if (to.found.is_dots()) return answer(flags == RENAME_NOREPLACE ? EEXIST : EBUSY);
  const Status& moved = from.entry.status;
  const Status& replaced = to.entry.status;
  if (!moved.exists() || (exchange && !replaced.exists())) return answer(ENOENT);
  if (flags == RENAME_NOREPLACE && replaced.exists()) return answer(EEXIST);

  const auto act = [&]() -> Result<> {
    if (from.is_mount_point() || to.is_mount_point()) return answer(EBUSY);
    return outcome_of(renameat2(from.found.folder.get(), from.found.as_typed().c_str(), to.found.folder.get(),
                                to.found.as_typed().c_str(), flags));
  };
  // A tree of the host would move along with a folder above it, away from the path that its rules go by.
  for (const Slot* slot : {&from, &to}) {
    if (slot->entry.status.type() != S_IFDIR || (slot == &to && !exchange)) continue;
    const std::string above = TRY(read_link(AT_FDCWD, proc_path(slot->found.folder.get())));
    if (ground_.zones.has_mount_below(join(above, slot->found.name))) return answer(EBUSY);
  }
  if (moved.inode == replaced.inode) {  // Two names of one file: the kernel leaves both.
    TRY(act());
    return Reply{};
  }
  TRY(warden_of(to.zone).rename(caller_, from.entry, to.entry, exchange, act));
  if (!exchange && replaced.exists()) ground_.commons.hard_links.unlinked(replaced);
  return Reply{};
}

Result<Reply> Turn::bind() {
  sockaddr_un address{};
  const std::size_t size = static_cast<socklen_t>(call_.values[1]);
  if (size <= sizeof address.sun_family || size > sizeof address) return Reply{Reply::Kind::proceed};
  TRY(caller_.copy(call_.values[0], std::as_writable_bytes(std::span(&address, 1)).first(size)));
  std::string path(address.sun_path, strnlen(address.sun_path, sizeof address.sun_path));
  if (address.sun_family != AF_UNIX || path.empty()) return Reply{Reply::Kind::proceed};
  if (!alone_) return Reply{Reply::Kind::alone};

  // The socket remembers the path as it was spelled, so the aide looks it up once more, from the same folder.
  hold_trees();
  Fd start = TRY(caller_.descriptor(AT_FDCWD));
  Fd same_start = TRY(open_at(AT_FDCWD, proc_path(start.get()), O_PATH));
  Lookup lookup(ground_.root, caller_);
  Found found = TRY(lookup.find_from(std::move(same_start), path, Last::keep));
  const Slot slot = TRY(claim(std::move(found)));
  if (!slot.is_brokered()) return leave_to_kernel(slot);
  if (slot.found.is_dots() || slot.entry.status.exists()) return answer(EADDRINUSE);
  if (!lookup.went_straight()) {  // It may have led through a free zone, which the jail can change meanwhile.
    path = slot.found.as_typed();
    start = TRY(open_at(slot.found.folder.get(), ".", O_PATH));
  }
  const Fd socket = TRY(caller_.descriptor(call_.path.folder));
  const mode_t mask = TRY(caller_.umask());
  TRY(warden_of(slot.zone).create(caller_, slot.entry, S_IFSOCK,
                                  [&] { return ground_.aide.bind(socket, start, path, mask); }));
  return Reply{};
}

}  // namespace licol::sandbox
