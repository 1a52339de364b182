#include "e2e/sabotage.h"

#include <sys/resource.h>

#include "support/process.h"

namespace licol::test {
namespace {

std::function<void()> filter(const Call& call, std::uint32_t action) {
  return [=] {
    const rlimit no_core{};
    must(setrlimit(RLIMIT_CORE, &no_core), "setrlimit");
    scmp_filter_ctx context = seccomp_init(SCMP_ACT_ALLOW);
    must(seccomp_attr_set(context, SCMP_FLTATR_CTL_NNP, 0), "seccomp_attr_set");
    must(seccomp_rule_add_array(context, action, seccomp_syscall_resolve_name(call.name),
                                static_cast<unsigned>(call.conditions.size()), call.conditions.data()),
         call.name);
    must(seccomp_load(context), "seccomp_load");
  };
}

}  // namespace

std::function<void()> break_call(const Call& call, unsigned code) {
  return filter(call, SCMP_ACT_ERRNO(code));
}

std::function<void()> kill_at(const Call& call) {
  return filter(call, SCMP_ACT_KILL_PROCESS);
}

}  // namespace licol::test
