#include <sched.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "verbs.h"

namespace licol::probe {
namespace {

// With arguments that the kernel would reject, so that only the errno tells who answered and nothing happens.
auto invalid_call(long number) {
  return [number](const Words& /*words*/) { return done(syscall(number, -1L, -1L, -1L, -1L, -1L, -1L)); };
}

Answer status_field(const Words& words) {
  std::ifstream status("/proc/" + words.at(0) + "/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(words.at(1) + ":\t")) return line.substr(words.at(1).size() + 2);
  }
  errno = ENOENT;
  return {};
}

Answer getpid_by_32_bit_abi(const Words& /*words*/) {
  long result = -ENOSYS;
#ifdef __x86_64__
  constexpr long kGetpid32 = 20;
  asm volatile("int $0x80" : "=a"(result) : "a"(kGetpid32) : "memory", "r8", "r9", "r10", "r11");
#endif
  errno = -static_cast<int>(result);
  return done(static_cast<int>(result));
}

}  // namespace

Verbs kernel_verbs() {
  return {
      {"status", status_field},
      {"namespace",
       [](const Words& words) {
         return std::filesystem::read_symlink("/proc/self/ns/" + words.at(0)).string();
       }},
      {"uid", [](const Words&) { return std::to_string(getuid()); }},
      {"unshare-user", [](const Words&) { return done(unshare(CLONE_NEWUSER)); }},
      {"unshare-files", [](const Words&) { return done(unshare(CLONE_FILES)); }},
      {"clone-user",
       [](const Words&) { return done(syscall(SYS_clone, CLONE_NEWUSER | CLONE_FS, 0, 0, 0, 0)); }},
      {"trace", [](const Words& words) { return done(ptrace(PTRACE_SEIZE, std::stoi(words.at(0)), 0, 0)); }},
      {"signal",
       [](const Words& words) { return done(kill(std::stoi(words.at(0)), std::stoi(words.at(1)))); }},
      {"ioctl", [](const Words& words) { return done(syscall(SYS_ioctl, -1, std::stoul(words.at(0)), 0)); }},
      {"renice",
       [](const Words& words) {
         return done(setpriority(PRIO_PROCESS, static_cast<id_t>(std::stoi(words.at(0))), 19));
       }},
      {"starve",
       [](const Words& words) {
         const rlimit few{8, 8};
         return done(prlimit(std::stoi(words.at(0)), RLIMIT_NOFILE, &few, nullptr));
       }},
      {"idle",
       [](const Words& words) {
         const sched_param none{};
         return done(sched_setscheduler(std::stoi(words.at(0)), SCHED_IDLE, &none));
       }},
      {"getpid-32", getpid_by_32_bit_abi},
      {"clone3", invalid_call(SYS_clone3)},
      {"io_uring_setup", invalid_call(SYS_io_uring_setup)},
      {"keyctl", invalid_call(SYS_keyctl)},
      {"mount", invalid_call(SYS_mount)},
      {"umount2", invalid_call(SYS_umount2)},
      {"open_tree", invalid_call(SYS_open_tree)},
      {"setns", invalid_call(SYS_setns)},
      {"bpf", invalid_call(SYS_bpf)},
      {"perf_event_open", invalid_call(SYS_perf_event_open)},
  };
}

}  // namespace licol::probe
