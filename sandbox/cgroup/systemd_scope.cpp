#include "sandbox/cgroup/systemd_scope.h"

#include <chrono>
#include <thread>

#include "sandbox/os/files.h"
#include "sandbox/os/process.h"
#include "sandbox/os/text.h"

namespace licol::sandbox {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeoutWithSystemd = 10s;

// The innermost slice of the manager that we ask, so that the slice's limits go on applying.
std::string slice_around(const std::string& folder, bool system_manager) {
  const std::size_t user_manager = folder.find("/user@");
  if (!system_manager && user_manager == std::string::npos) return "app.slice";
  std::string slice = system_manager ? "system.slice" : "app.slice";
  const std::string managed = system_manager ? folder.substr(0, user_manager) : folder.substr(user_manager);
  for (const std::string_view name : split(managed, "/")) {
    if (name.ends_with(".slice")) slice = name;
  }
  return slice;
}

Result<> request_scope(std::span<const pid_t> processes, const std::string& unit,
                       const std::string& own_folder) {
  const bool system_manager = geteuid() == 0;
  std::vector<std::string> words{"/usr/bin/busctl", system_manager ? "--system" : "--user", "--timeout=10",
                                 "--allow-interactive-authorization=no"};
  words.insert(words.end(),
               {"call", "org.freedesktop.systemd1", "/org/freedesktop/systemd1",
                "org.freedesktop.systemd1.Manager", "StartTransientUnit", "ssa(sv)a(sa(sv))", unit, "fail"});
  words.insert(words.end(),
               {"4", "Delegate", "b", "true", "CollectMode", "s", "inactive-or-failed", "Slice", "s",
                slice_around(own_folder, system_manager), "PIDs", "au", std::to_string(processes.size())});
  for (const pid_t process : processes) words.push_back(std::to_string(process));
  words.emplace_back("0");
  const std::string variable = fmt::format("XDG_RUNTIME_DIR=/run/user/{}", geteuid());
  const Fd null = TRY(open_at(AT_FDCWD, "/dev/null", O_RDWR));
  const Child busctl = TRY(spawn({words, {variable}, {null.get(), null.get(), null.get()}}));
  if (const int status = TRY(wait_for(busctl)); status != 0)
    return fail("systemd's {} manager gave no delegated scope", system_manager ? "system" : "user");
  return {};
}

// systemd answers once the job is queued, and moves the processes later.
Result<> wait_until_moved(pid_t process, const std::string& unit) {
  const auto deadline = std::chrono::steady_clock::now() + kTimeoutWithSystemd;
  while (std::chrono::steady_clock::now() < deadline) {
    const std::string memberships = TRY(read_file(AT_FDCWD, fmt::format("/proc/{}/cgroup", process)));
    if (contains(memberships, unit)) return {};
    std::this_thread::sleep_for(500us);
  }
  return fail("systemd did not move licol into {}", unit);
}

}  // namespace

bool systemd_is_running() {
  return access("/run/systemd/system", F_OK) == 0;
}

Result<> move_to_delegated_scope(std::span<const pid_t> processes, const std::string& own_folder) {
  const std::string unit = fmt::format("licol-{}-{:x}.scope", getpid(),
                                       std::chrono::steady_clock::now().time_since_epoch().count());
  TRY(request_scope(processes, unit, own_folder));
  for (const pid_t process : processes) TRY(wait_until_moved(process, unit));
  return {};
}

}  // namespace licol::sandbox
