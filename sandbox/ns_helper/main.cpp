// licol-ns-helper: does one job in a jail's mount namespace, and exits with its errno.
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>

#include "sandbox/kernel/mounts.h"
#include "sandbox/kernel/privileges.h"
#include "sandbox/ns_helper/ns_helper.h"

namespace licol::sandbox {
namespace {

Result<> bind_socket(const HelperJob& job, const Fd& socket, const Fd& folder) {
  TRY(drop_privileges());  // The path is the jail's.
  TRY(sys(fchdir(folder.get()), "enter the folder"));
  umask(job.umask);
  sockaddr_un address{.sun_family = AF_UNIX};
  std::ranges::copy(job.address, address.sun_path);
  TRY(sys(bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), "bind"));
  return {};
}

Result<> do_job() {
  const auto [job, fds] = TRY(Channel(Fd(kChannelFd)).receive<HelperJob>());
  if (fds.size() != 3) return fail_with(EPROTO, "read the job");
  // The user owns the jail's user namespace, and so may enter it.
  TRY(sys(setns(fds[0].get(), CLONE_NEWUSER | CLONE_NEWNS), "enter the jail"));
  if (job.kind == HelperJob::Kind::bind) return bind_socket(job, fds[1], fds[2]);
  const Fd copy = TRY(copy_mounts(
      fds[1], job.kind == HelperJob::Kind::substitute ? kMountSubstitute : kMountReadOnly, "the mask"));
  return attach(copy, fds[2], "the mask");
}

}  // namespace
}  // namespace licol::sandbox

int main() {
  const auto done = licol::sandbox::do_job();
  if (done) return 0;
  return done.error().code != 0 ? done.error().code : EIO;
}
