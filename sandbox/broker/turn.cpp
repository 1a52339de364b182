#include "sandbox/broker/turn.h"

#include <climits>

#include "sandbox/os/text.h"

namespace licol::sandbox {

Result<Reply> Turn::take() {
  const Operation operation = call_.operation;
  alone_ = alone_ || operation == Operation::link || operation == Operation::rename ||
           operation == Operation::make_symlink ||
           (operation == Operation::remove && (call_.flags & AT_REMOVEDIR) != 0);
  switch (operation) {
    case Operation::unknown: return answer(ENOSYS);
    case Operation::open: return open();
    case Operation::write: return write_draft();
    case Operation::make_folder:
    case Operation::make_node:
    case Operation::make_symlink: return make();
    case Operation::remove: return remove();
    case Operation::link: return link();
    case Operation::rename: return rename();
    case Operation::execute: return execute();
    case Operation::socket: ground_.warden.before_network(caller_); return Reply{Reply::Kind::proceed};
    case Operation::local_socket: TRY(ground_.warden.await_rules()); return Reply{Reply::Kind::proceed};
    case Operation::bind: return bind();
    default: return change_attributes();
  }
}

void Turn::hold_trees() {
  if (all_trees_ || shared_trees_) return;
  if (alone_) {
    all_trees_ = std::unique_lock(ground_.commons.trees);
  } else {
    shared_trees_ = std::shared_lock(ground_.commons.trees);
  }
}

Result<Found> Turn::find(const PathArgument& argument, Last last) {
  const std::string path = TRY(caller_.path(argument.address));
  if (call_.operation == Operation::open && path == "/dev/null") return Found{};  // The commonest call.
  auto found = Lookup(ground_.root, caller_).find(argument.folder, path, last);
  // The folder may well exist on the host, and then the user wants to know.
  if (failed_with(found, ENOENT) && path.starts_with('/') && path.find("/../") == std::string::npos &&
      ground_.zones.zone_at(path) == Zone::closed) {
    ground_.warden.missed(caller_, path);
  }
  return found;
}

Result<Turn::Slot> Turn::claim(Found found) {
  Slot slot{std::move(found)};
  const Fd& folder = slot.found.folder;
  if (!folder) return slot;
  const Status status = TRY(examine(folder.get()));
  if (status.type() != S_IFDIR) return answer(ENOTDIR);
  hold_trees();
  const Place place = TRY(ground_.zones.locate(folder, status));
  if (place.zone == Zone::guarded) TRY(ground_.warden.await_rules());
  slot.zone = place.zone;
  slot.mount = status.mount;
  if (slot.zone == Zone::guarded && place.path.empty()) return answer(ENOENT);
  if (!place.path.empty() && !slot.found.is_dots()) slot.entry.path = join(place.path, slot.found.name);
  if (slot.zone == Zone::free) return slot;
  if (slot.found.is_dots()) {
    TRY(examine(folder.get(), "."));  // Needs the right to search the folder.
    return slot;
  }
  if (slot.entry.path.size() >= PATH_MAX) return answer(ENAMETOOLONG);
  if (!alone_ && slot.zone == Zone::guarded) {
    name_ = std::unique_lock(
        ground_.commons.names.at(std::hash<std::string>{}(slot.entry.path) % Commons::kLocks));
  }
  slot.entry.status = TRY(examine(folder.get(), slot.found.name));
  if (name_ && slot.entry.status.exists()) {
    inode_ = std::unique_lock(ground_.commons.inodes.at(slot.entry.status.inode.number % Commons::kLocks));
  }
  return slot;
}

Result<Turn::Slot> Turn::claim(const PathArgument& argument) {
  Found found = TRY(find(argument, Last::keep));
  return claim(std::move(found));
}

Result<Turn::Object> Turn::claim(Fd file) {
  Status status = TRY(examine(file.get()));
  hold_trees();
  if (!alone_) {
    inode_ = std::unique_lock(ground_.commons.inodes.at(status.inode.number % Commons::kLocks));
  }
  Place place = TRY(ground_.zones.locate(file, status));
  if (place.zone == Zone::guarded) TRY(ground_.warden.await_rules());
  if (place.zone == Zone::guarded && place.path.empty()) {
    status = TRY(examine(file.get()));  // It may have lost its name before we had the lock.
    place.path = ground_.commons.hard_links.latest_name(status);
    if (place.path.empty() || ground_.root.examine(place.path).value_or(Status{}).inode != status.inode) {
      // With a name elsewhere, it may be the copy that undo keeps.
      const std::string former_path = TRY(ground_.zones.path_of(file));
      place = {status.links == 0 && !ground_.warden.hides({former_path, status}) ? Zone::plain
                                                                                 : Zone::closed};
    }
  }
  return Object{std::move(file), place.zone, {std::move(place.path), status}};
}

Result<Reply> Turn::leave_to_kernel(const Slot& slot) const {
  const mode_t type = slot.entry.status.type();
  const bool is_creation = call_.operation != Operation::open && call_.operation != Operation::remove &&
                           call_.operation != Operation::rename;
  const bool fails_anyway = is_creation ? type != 0 : type == 0 && call_.operation == Operation::remove;
  if (slot.zone == Zone::closed && !slot.entry.path.empty() && !fails_anyway && type != S_IFCHR &&
      type != S_IFBLK) {
    ground_.warden.missed(caller_, slot.entry.path);
  }
  return Reply{Reply::Kind::proceed};
}

Warden& Turn::warden_of(Zone zone) const {
  return zone == Zone::guarded ? ground_.warden : ground_.nobody;
}

bool Turn::must_wait_to_create(const Slot& slot) const {
  return !alone_ && warden_of(slot.zone).is_delicate(slot.found.name);
}

// Each of the broker's threads has a umask of its own. The kernel applies it, since a default access list
// overrides it.
Result<> Turn::borrow_umask() {
  const mode_t mask = TRY(caller_.umask());
  umask(mask);
  return {};
}

}  // namespace licol::sandbox
