#include "sandbox/cgroup/cgroup.h"

#include <sys/file.h>

#include <chrono>

#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol::sandbox {
namespace {

constexpr std::string_view kNamePrefix = "licol-jail-";
constexpr int kAttempts = 16;
constexpr std::size_t kMostCallCgroups = 256;  // The kernel has only 65,535 for memory, for all users.

// The number after `key` in a file of "key value" lines, or with no key the file's first word.
std::uint64_t read_counter(const Fd& folder, const std::string& file, std::string_view key = {}) {
  const std::string text = read_file(folder.get(), file).value_or("");
  const std::vector<std::string_view> words = split(text, " \n");
  auto value = key.empty() ? words.begin() : std::ranges::find(words, key);
  if (!key.empty() && value != words.end()) ++value;
  return value == words.end() ? 0 : parse_number<std::uint64_t>(*value).value_or(0);
}

Result<> set_and_confirm(const Fd& folder, const std::string& file, std::uint64_t value,
                         std::string_view suffix = {}) {
  TRY(write_control(folder.get(), file, fmt::format("{}{}", value, suffix)));
  // Memory is rounded down to whole pages.
  const std::uint64_t found = read_counter(folder, file);
  if (found == 0 || found > value) return fail("setting {} did not take effect", file);
  return {};
}

Result<> limit_memory(const Fd& folder, bool unified, std::uint64_t bytes) {
  TRY(set_and_confirm(folder, unified ? "memory.max" : "memory.limit_in_bytes", bytes));
  // Otherwise the jail would swap in place of meeting its limit.
  auto no_swap = unified ? write_control(folder.get(), "memory.swap.max", "0")
                         : set_and_confirm(folder, "memory.memsw.limit_in_bytes", bytes);
  if (!failed_with(no_swap, ENOENT)) return no_swap;
  // This kernel does not account for swap.
  if (!unified) return write_control(folder.get(), "memory.swappiness", "0");
  const std::string swaps = read_file(AT_FDCWD, "/proc/swaps").value_or("");
  if (split(swaps, "\n").size() > 1) return fail("the host has swap, but its kernel cannot limit it");
  return {};
}

bool is_unified(const Fd& folder) {
  return faccessat(folder.get(), "tasks", F_OK, 0) != 0;
}

std::string name_of_call(std::uint64_t call) {
  return fmt::format("call-{}", call);
}

void read_memory_usage(const Fd& folder, bool unified, CgroupUsage& usage) {
  usage.hits[Controller::memory] =
      read_counter(folder, unified ? "memory.events" : "memory.oom_control", "oom_kill");
  usage.peak[Controller::memory] =
      read_counter(folder, unified ? "memory.peak" : "memory.max_usage_in_bytes");
}

// 0 for "max" and for -1.
std::uint64_t limit_in(const Fd& folder, bool unified, Controller controller) {
  if (controller == Controller::pids) return read_counter(folder, "pids.max");
  if (controller == Controller::memory) {
    constexpr std::uint64_t kUnlimitedOnV1 = 1ULL << 62;
    const std::uint64_t bytes = read_counter(folder, unified ? "memory.max" : "memory.limit_in_bytes");
    return bytes < kUnlimitedOnV1 ? bytes : 0;
  }
  const std::uint64_t quota = read_counter(folder, unified ? "cpu.max" : "cpu.cfs_quota_us");
  if (quota == 0) return 0;
  const std::uint64_t period = unified ? read_counter(folder, "cpu.max", std::to_string(quota))
                                       : read_counter(folder, "cpu.cfs_period_us");
  constexpr std::uint64_t kLeastQuota = 1000;
  return std::max(quota * kCpuPeriodMicroseconds / std::max<std::uint64_t>(period, 1), kLeastQuota);
}

Result<Fd> make_child(const Fd& folder, const std::string& name) {
  TRY(sys(mkdirat(folder.get(), name.c_str(), 0755), "make the cgroup {}", name));
  return open_at(folder.get(), name, O_PATH | O_DIRECTORY);
}

Result<Fd> lock_folder(const Fd& parent, const std::string& name) {
  Fd folder = TRY(open_at(parent.get(), name, O_RDONLY | O_DIRECTORY));
  TRY(sys(flock(folder.get(), LOCK_EX | LOCK_NB), "lock the cgroup {}", name));
  TRY(sys(faccessat(folder.get(), "cgroup.procs", F_OK, 0), "find the cgroup {}", name));
  return folder;
}

}  // namespace

Result<> set_limit(const Fd& folder, bool unified, Controller controller, std::uint64_t value) {
  if (controller == Controller::memory) return limit_memory(folder, unified, value);
  if (controller == Controller::pids) return set_and_confirm(folder, "pids.max", value);
  if (unified) return set_and_confirm(folder, "cpu.max", value, fmt::format(" {}", kCpuPeriodMicroseconds));
  TRY(set_and_confirm(folder, "cpu.cfs_period_us", kCpuPeriodMicroseconds));
  return set_and_confirm(folder, "cpu.cfs_quota_us", value);
}

std::uint64_t tightest_limit(const CgroupPlace& place, Controller controller) {
  std::uint64_t tightest = 0;
  for (std::string path = place.folder; access(join(path, "cgroup.procs").c_str(), F_OK) == 0;
       path = parent_of(path)) {
    const Fd folder = open_at(AT_FDCWD, path, O_PATH | O_DIRECTORY).value_or(Fd());
    const std::uint64_t limit = limit_in(folder, place.unified, controller);
    if (limit != 0 && (tightest == 0 || limit < tightest)) tightest = limit;
  }
  return tightest;
}

bool remove_cgroup(int parent, const std::string& name) {
  const auto remove = [&] { return unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0 || errno == ENOENT; };
  if (remove()) return true;
  const Fd folder = open_at(parent, name, O_RDONLY | O_DIRECTORY).value_or(Fd());
  for (const FolderEntry& entry : entries_in(folder.get())) {
    if (entry.type == S_IFDIR) remove_cgroup(folder.get(), entry.name);
  }
  return remove();
}

Cgroup::~Cgroup() {
  for (const auto& [home, folder] : folders_) remove_cgroup(folder.parent.get(), folder.name);
}

Result<Cgroup::Folder> Cgroup::make_folder(const CgroupPlace& home) {
  Fd parent = TRY(open_at(AT_FDCWD, home.folder, O_PATH | O_DIRECTORY));
  // Between mkdir and the lock, another licol may take the folder for a stale one.
  for (int attempt = 1;; ++attempt) {
    std::string name = fmt::format("{}{}-{:x}", kNamePrefix, getpid(),
                                   std::chrono::steady_clock::now().time_since_epoch().count());
    TRY(sys(mkdirat(parent.get(), name.c_str(), 0755), "make a cgroup in {}", home.folder));
    auto locked = lock_folder(parent, name);
    if (locked) return Folder{std::move(parent), std::move(name), std::move(*locked), home.unified};
    unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR);
    if (attempt == kAttempts) return tl::unexpected(locked.error());
  }
}

Result<> Cgroup::limit(const CgroupPlace& home, Controller controller, std::uint64_t value) {
  if (!folders_.contains(home.folder)) {
    Folder made = TRY(make_folder(home));
    folders_.emplace(home.folder, std::move(made));
  }
  const Folder& folder = folders_.at(home.folder);
  TRY(set_limit(folder.fd, folder.unified, controller, value));
  limited_[controller] = &folder;
  return {};
}

Result<std::vector<Fd>> Cgroup::admit(pid_t process) const {
  std::vector<Fd> procs_files;
  for (const auto& [home, folder] : folders_) {
    if (folder.unified) {
      const Fd& place = leaf_ ? leaf_ : folder.fd;
      TRY(write_control(place.get(), "cgroup.procs", std::to_string(process)));
      if (!contains(split(read_file(place.get(), "cgroup.procs").value_or(""), "\n"),
                    std::to_string(process)))
        return fail("joining the jail's cgroup did not take effect");
    } else {
      Fd procs_file = TRY(open_at(folder.fd.get(), "tasks", O_WRONLY));
      procs_files.push_back(std::move(procs_file));
    }
  }
  return procs_files;
}

CgroupUsage Cgroup::usage() const {
  CgroupUsage usage;
  if (const Folder* folder = limited_[Controller::memory]) {
    read_memory_usage(folder->fd, folder->unified, usage);
    // Those have been told of already.
    if (folder->unified)
      usage.hits[Controller::memory] -= std::min(calls_killed_, usage.hits[Controller::memory]);
  }
  if (const Folder* folder = limited_[Controller::pids]) {
    usage.hits[Controller::pids] = read_counter(folder->fd, "pids.events", "max");
    usage.peak[Controller::pids] = read_counter(folder->fd, "pids.peak");
  }
  if (const Folder* folder = limited_[Controller::cpu]) {
    usage.hits[Controller::cpu] = read_counter(folder->fd, "cpu.stat", "nr_throttled");
    usage.peak[Controller::cpu] = read_counter(folder->fd, "cpu.stat", "nr_periods");
  }
  return usage;
}

Result<> Cgroup::make_room_for_calls() {
  const Folder* folder = limited_[Controller::memory];
  if (folder == nullptr || !folder->unified) return {};
  leaf_ = TRY(make_child(folder->fd, "jails"));
  return write_control(folder->fd.get(), "cgroup.subtree_control", "+memory");
}

Result<Fd> Cgroup::open_call(std::uint64_t call, CallMemory memory) {
  const Folder* folder = limited_[Controller::memory];
  if (folder == nullptr) return Fd();
  if (commons_.size() + common_of_call_.size() >= kMostCallCgroups)
    return fail("{} commands are running or have left a process behind; end some of them",
                common_of_call_.size());
  if (!commons_.contains(memory.common)) {
    Fd made = TRY(make_child(folder->fd, fmt::format("calls-{}", memory.common)));
    auto ready = limit_memory(made, folder->unified, memory.common);
    if (ready && folder->unified) ready = write_control(made.get(), "cgroup.subtree_control", "+memory");
    if (!ready) remove_cgroup(folder->fd.get(), fmt::format("calls-{}", memory.common));
    TRY(std::move(ready));
    commons_[memory.common] = std::move(made);
  }
  if (common_of_call_.contains(call)) return fail("call {} has a cgroup already", call);
  const Fd& common = commons_.at(memory.common);
  Fd child = TRY(make_child(common, name_of_call(call)));
  common_of_call_[call] = &common;
  TRY(limit_memory(child, folder->unified, memory.own));
  return child;
}

Result<Fd> open_procs_of_call(const Fd& folder) {
  return open_at(folder.get(), is_unified(folder) ? "cgroup.procs" : "tasks", O_WRONLY);
}

CgroupUsage usage_of_call(const Fd& folder) {
  CgroupUsage usage;
  if (folder) read_memory_usage(folder, is_unified(folder), usage);
  return usage;
}

void Cgroup::close_call(std::uint64_t call) {
  if (!common_of_call_.contains(call)) return;
  if (const auto child = open_at(common_of_call_.at(call)->get(), name_of_call(call), O_PATH | O_DIRECTORY))
    calls_killed_ += usage_of_call(*child).hits[Controller::memory];
  closed_calls_.insert(call);
  std::erase_if(closed_calls_, [&](std::uint64_t closed) {
    return unlinkat(common_of_call_.at(closed)->get(), name_of_call(closed).c_str(), AT_REMOVEDIR) == 0 &&
           common_of_call_.erase(closed) == 1;
  });
}

void remove_stale_cgroups(const CgroupPlace& home) {
  const auto parent = open_at(AT_FDCWD, home.folder, O_RDONLY | O_DIRECTORY);
  if (!parent) return;
  for (const FolderEntry& entry : entries_in(parent->get())) {
    if (!entry.name.starts_with(kNamePrefix)) continue;
    if (const auto held = lock_folder(*parent, entry.name)) remove_cgroup(parent->get(), entry.name);
  }
}

}  // namespace licol::sandbox
