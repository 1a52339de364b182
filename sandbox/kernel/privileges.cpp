#include "sandbox/kernel/privileges.h"

#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <memory>

namespace licol::sandbox {
namespace {

using Capabilities =
    std::unique_ptr<std::remove_pointer_t<cap_t>, decltype([](cap_t sets) { cap_free(sets); })>;

// To mount, to bring up loopback, to cover files whatever their modes, and to give all of this up.
constexpr std::array<cap_value_t, 4> kSetupCapabilities{CAP_SYS_ADMIN, CAP_NET_ADMIN, CAP_DAC_OVERRIDE,
                                                        CAP_SETPCAP};

bool is_set(const Capabilities& sets, cap_value_t capability, cap_flag_t set) {
  cap_flag_value_t value = CAP_CLEAR;
  return sets && cap_get_flag(sets.get(), capability, set, &value) == 0 && value == CAP_SET;
}

bool has_capability(cap_value_t capability) {
  return is_set(Capabilities(cap_get_proc()), capability, CAP_EFFECTIVE);
}

}  // namespace

Result<> keep_only(std::span<const cap_value_t> kept) {
  const Capabilities held(cap_get_proc());
  const Capabilities wanted(cap_init());
  if (!held || !wanted) return fail_with(errno, "read capabilities");
  for (const cap_value_t capability : kept) {
    if (!is_set(held, capability, CAP_PERMITTED)) continue;
    cap_set_flag(wanted.get(), CAP_PERMITTED, 1, &capability, CAP_SET);
    cap_set_flag(wanted.get(), CAP_EFFECTIVE, 1, &capability, CAP_SET);
  }
  // With nothing inheritable, the kernel also clears the ambient set.
  TRY(sys(cap_set_proc(wanted.get()), "drop capabilities"));
  const Capabilities left(cap_get_proc());
  if (!left || cap_compare(left.get(), wanted.get()) != 0)
    return fail("dropping capabilities did not take effect");
  return {};
}

// libcap's sets are allocated, so this uses its plain wrappers of the two system calls.
bool keep_setup_capabilities_over_exec() noexcept {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (capget(&header, sets.data()) != 0) return false;
  for (auto& set : sets) set.inheritable = set.permitted;
  if (capset(&header, sets.data()) != 0) return false;
  bool raised = true;
  for (const cap_value_t capability : kSetupCapabilities)
    raised = raised && prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0) == 0;
  return raised;
}

Result<> become_user(uid_t user, std::span<const cap_value_t> kept) {
  TRY(sys(prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0), "keep capabilities"));
  TRY(sys(setresuid(user, user, user), "become user {}", user));
  if (getuid() != user || geteuid() != user) return fail("becoming user {} did not take effect", user);
  return keep_only(kept);
}

Result<Fd> without_capabilities(const std::function<Result<Fd>()>& open) {
  const Capabilities held(cap_get_proc());
  const Capabilities idle(cap_get_proc());
  if (!held || !idle) return fail_with(errno, "read capabilities");
  cap_clear_flag(idle.get(), CAP_EFFECTIVE);
  TRY(sys(cap_set_proc(idle.get()), "set capabilities aside"));
  auto opened = open();
  TRY(sys(cap_set_proc(held.get()), "take capabilities back"));
  return opened;
}

Result<> make_files_as(uid_t user) {
  const auto current = [] { return static_cast<uid_t>(setfsuid(static_cast<uid_t>(-1))); };
  if (current() == user) return {};
  const Capabilities held(cap_get_proc());
  const pid_t parent = getppid();
  int on_parents_death = 0;
  prctl(PR_GET_PDEATHSIG, &on_parents_death, 0, 0, 0);
  setfsuid(user);
  if (current() != user) return fail("making files as user {} did not take effect", user);
  TRY(sys(prctl(PR_SET_PDEATHSIG, on_parents_death, 0, 0, 0), "die with the parent"));
  TRY(sys(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "hide the process"));
  if (getppid() != parent) return fail("the parent has gone");
  TRY(sys(cap_set_proc(held.get()), "keep capabilities"));
  return {};
}

Result<> drop_privileges(std::span<const cap_value_t> kept) {
  if (has_capability(CAP_SETPCAP)) {
    for (cap_value_t capability = 0; capability < cap_max_bits(); ++capability)
      TRY(sys(cap_drop_bound(capability), "empty the capability bounding set"));
    if (cap_get_bound(CAP_SYS_ADMIN) != 0)
      return fail("emptying the capability bounding set did not take effect");
  }
  TRY(keep_only(kept));
  // From here on, exec grants nothing: not for user 0, a set-id bit or a file capability.
  TRY(sys(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "forbid new privileges"));
  if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1)
    return fail("forbidding new privileges did not take effect");
  return {};
}

}  // namespace licol::sandbox
