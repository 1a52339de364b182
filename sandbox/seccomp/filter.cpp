#include "sandbox/seccomp/filter.h"

#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace licol::sandbox {
namespace {

Result<> load(std::span<const sock_filter> program) {
  const sock_fprog loaded{static_cast<unsigned short>(program.size()),
                          const_cast<sock_filter*>(program.data())};
  TRY(sys(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &loaded), "load the seccomp filter"));
  return {};
}

}  // namespace

Result<> load_seccomp_filter() {
  TRY(load(allowed_calls_program()));
  TRY(load(refused_arguments_program()));
  // Without the filter, the kernel would find the arguments invalid and do nothing.
  const bool unlisted_call_is_refused = syscall(SYS_openat2, -1, nullptr, nullptr, 0) < 0 && errno == ENOSYS;
  const bool argument_is_refused = ioctl(-1, TIOCSTI, nullptr) < 0 && errno == EPERM;
  if (!unlisted_call_is_refused || !argument_is_refused)
    return fail("the seccomp filter did not take effect");
  return {};
}

}  // namespace licol::sandbox
