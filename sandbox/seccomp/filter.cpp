#include "sandbox/seccomp/filter.h"

#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace licol::sandbox {
namespace {

// Linux 5.19. Without it, a signal makes the kernel repeat a call that the broker has made already.
constexpr unsigned long kWaitKillable = 1UL << 5;

Result<long> load(std::span<const sock_filter> program, unsigned long flags) {
  const sock_fprog loaded{static_cast<unsigned short>(program.size()),
                          const_cast<sock_filter*>(program.data())};
  return sys(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &loaded), "load the seccomp filter");
}

}  // namespace

Result<Fd> load_seccomp_filter(Watch watch, bool writes_natively) {
  const long number =
      TRY(load(jail_program(watch, writes_natively), SECCOMP_FILTER_FLAG_NEW_LISTENER | kWaitKillable));
  Fd listener(static_cast<int>(number));
  // Without the filter, the kernel would find the arguments invalid and do nothing.
  const bool unlisted_call_is_refused =
      syscall(SYS_name_to_handle_at, -1, nullptr, nullptr, nullptr, -1) < 0 && errno == ENOSYS;
  const bool argument_is_refused = ioctl(-1, TIOCSTI, nullptr) < 0 && errno == EPERM;
  if (!unlisted_call_is_refused || !argument_is_refused)
    return fail("the seccomp filter did not take effect");
  return listener;
}

void wake_on_same_cpu(const Fd& listener) {
  constexpr unsigned long kSetListenerFlags = SECCOMP_IOW(4, __u64);
  constexpr unsigned long kSyncWakeUp = 1;
  ioctl(listener.get(), kSetListenerFlags, kSyncWakeUp);
}

Result<> load_own_filter(std::span<const sock_filter> program) {
  TRY(load(program, 0));
  // Without the filter, the kernel would find the flags invalid, whoever asks.
  if (syscall(SYS_swapon, nullptr, -1) >= 0 || errno != EPERM)
    return fail("a helper's own seccomp filter did not take effect");
  return {};
}

}  // namespace licol::sandbox
