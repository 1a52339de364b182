// licol-ns-helper: does one job in a jail's mount namespace, and exits with its errno.
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>

#include "sandbox/kernel/mounts.h"
#include "sandbox/kernel/privileges.h"
#include "sandbox/ns_helper/ns_helper.h"
#include "sandbox/os/files.h"
#include "sandbox/seccomp/filter.h"

namespace licol::sandbox {
namespace {

Result<> bind_socket(const HelperJob& job, const Fd& socket, const Fd& folder) {
  TRY(drop_privileges());  // The path is the jail's.
  TRY(sys(fchdir(folder.get()), "enter the folder"));
  umask(job.umask);
  sockaddr_un address{.sun_family = AF_UNIX};
  std::copy_n(job.path.begin(), sizeof address.sun_path, address.sun_path);
  TRY(sys(bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), "bind"));
  return {};
}

// A mount on the root would be the root for the next job, which could then have a writable copy of it.
Result<> attach_below_root(const Fd& mount, const Fd& target, const char* what) {
  const Fd root = TRY(open_at(AT_FDCWD, "/", O_PATH));
  const struct stat top = TRY(status_of(root.get()));
  const struct stat place = TRY(status_of(target.get()));
  if (same_file(top, place)) return fail_with(EPERM, "cover the jail's root");
  return attach(mount, target, what);
}

// Only a mount of one's own namespace can be copied, so this first takes a copy of the host's.
Result<> mount_from_host(const HelperJob& job, const Fd& init, const Fd& source, const Fd& target) {
  TRY(sys(unshare(CLONE_NEWNS), "copy the host's mounts"));
  const Fd found = TRY(open_without_links(AT_FDCWD, job.path.data(), O_PATH));
  const struct stat wanted = TRY(status_of(source.get()));
  const struct stat status = TRY(status_of(found.get()));
  if (!same_file(wanted, status)) return fail_with(ESTALE, "find the grant");
  const Fd copy = TRY(copy_mounts(found, job.attributes, "the grant"));
  TRY(sys(setns(init.get(), CLONE_NEWNS), "enter the jail"));
  return attach_below_root(copy, target, "the grant");
}

Result<Fd> writable_copy_of_root() {
  Fd copy = TRY(Fd::adopt(open_tree(AT_FDCWD, "/", OPEN_TREE_CLONE), "copy the root"));
  mount_attr change{.attr_clr = MOUNT_ATTR_RDONLY};
  TRY(sys(mount_setattr(copy.get(), "", AT_EMPTY_PATH, &change, sizeof change), "unlock the root"));
  return copy;
}

// The kernel drops a file system's unused names before each change of its options, also one that changes
// none.
Result<> drop_unused_names(const Fd& top) {
  const Fd context = TRY(Fd::adopt(fspick(top.get(), "", FSPICK_EMPTY_PATH), "pick the overlay"));
  const auto changed =
      sys(fsconfig(context.get(), FSCONFIG_CMD_RECONFIGURE, nullptr, nullptr, 0), "refresh the overlay");
  if (!failed_with(changed, EROFS)) TRY(changed);  // One without an upper layer says so afterwards.
  return {};
}

Result<> do_job() {
  using enum HelperJob::Kind;
  const Channel supervisor{Fd(kChannelFd)};
  // The supervisor may look into any process of the user namespace that lets it.
  TRY(sys(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "hide the helper"));
  TRY(sys(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "confine the helper"));
  TRY(load_own_filter(ns_helper_program()));
  const auto [job, fds] = TRY(supervisor.receive<HelperJob>());
  if (fds.size() != 3) return fail_with(EPROTO, "read the job");
  const auto answer_with = [&](const Fd& made) { return supervisor.send(0, std::array{made.get()}); };
  // The user owns the jail's user namespace, and so may enter it.
  TRY(sys(setns(fds[0].get(), CLONE_NEWUSER | (job.kind == copy_in ? 0 : CLONE_NEWNS)), "enter the jail"));
  switch (job.kind) {
    case bind: return bind_socket(job, fds[1], fds[2]);
    case copy_in: return mount_from_host(job, fds[0], fds[1], fds[2]);
    case move: return attach_below_root(fds[1], fds[2], "the grant");
    case refresh: return drop_unused_names(fds[1]);
    case open_root: return writable_copy_of_root().and_then(answer_with);
    case make_socket:
      TRY(sys(setns(fds[1].get(), CLONE_NEWNET), "enter the network"));
      return Fd::adopt(socket(job.family, SOCK_STREAM | SOCK_NONBLOCK, 0), "make a socket")
          .and_then(answer_with);
    default: {
      const Fd copy =
          TRY(copy_mounts(fds[1], job.kind == substitute ? kMountSubstitute : kMountReadOnly, "the mask"));
      return attach_below_root(copy, fds[2], "the mask");
    }
  }
}

}  // namespace
}  // namespace licol::sandbox

int main() {
  const auto done = licol::sandbox::do_job();
  if (done) return 0;
  return done.error().code != 0 ? done.error().code : EIO;
}
