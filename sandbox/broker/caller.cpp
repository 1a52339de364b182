#include "sandbox/broker/caller.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <array>
#include <climits>

#include "sandbox/broker/syscall.h"
#include "sandbox/os/files.h"
#include "sandbox/os/text.h"

namespace licol::sandbox {
namespace {

constexpr std::size_t kSmallestPage = 4096;
constexpr int kPidfdOfThread = O_EXCL;  // Linux 6.9
// On the way to a handler, the kernel turns this into a restart or EINTR, as the handler asked.
constexpr int kRestartIfAsked = 512;
constexpr int kRestart = 513;  // For calls that never fail with EINTR.

}  // namespace

void Caller::begin(const seccomp_notif& notification) {
  id_ = notification.id;
  const auto thread = static_cast<pid_t>(notification.pid);
  if (std::exchange(thread_, thread) == thread) return;
  process_.reset();
  status_.reset();
  in_proc_.reset();
}

Result<> Caller::confirm_waiting() const {
  return outcome_of(ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &id_));
}

Result<> Caller::copy(std::uint64_t address, std::span<std::byte> into) const {
  const iovec ours{into.data(), into.size()};
  const iovec theirs{reinterpret_cast<void*>(address), into.size()};
  const ssize_t size = process_vm_readv(thread_, &ours, 1, &theirs, 1, 0);
  TRY(outcome_of(size));
  if (static_cast<std::size_t>(size) != into.size()) return answer(EFAULT);
  return confirm_waiting();
}

// The next page may be unmapped.
Result<std::size_t> Caller::peek(std::uint64_t address, std::span<char> into) const {
  const std::size_t size = std::min(into.size(), kSmallestPage - address % kSmallestPage);
  const iovec ours{into.data(), size};
  const iovec theirs{reinterpret_cast<void*>(address), size};
  TRY(outcome_of(process_vm_readv(thread_, &ours, 1, &theirs, 1, 0)));
  return size;
}

Result<std::string> Caller::text(std::uint64_t address, std::size_t max_bytes, int too_long) const {
  std::string text;
  std::array<char, 512> block;
  while (text.size() < max_bytes) {
    const std::size_t size =
        TRY(peek(address, std::span(block).first(std::min(block.size(), max_bytes - text.size()))));
    TRY(confirm_waiting());
    const std::size_t length = strnlen(block.data(), size);
    text.append(block.data(), length);
    if (length < size) return text;
    address += size;
  }
  return answer(too_long);
}

Result<std::string> Caller::path(std::uint64_t address) const {
  return text(address, PATH_MAX, ENAMETOOLONG);
}

Result<Fd> Caller::open_own(const char* name, int flags) {
  // The folder stands for that one thread, and is empty once it has ended.
  if (Fd file{in_proc_ ? openat(in_proc_.get(), name, flags | O_CLOEXEC) : -1}) return file;
  Fd folder = TRY(open_at(AT_FDCWD, fmt::format("/proc/{}", thread_), O_PATH | O_DIRECTORY));
  TRY(confirm_waiting());
  in_proc_ = std::move(folder);
  return open_at(in_proc_.get(), name, flags);
}

Result<Fd> Caller::open_process() {
  long handle = syscall(SYS_pidfd_open, thread_, kPidfdOfThread);
  if (handle < 0) handle = syscall(SYS_pidfd_open, thread_, 0);
  is_by_leader_ = handle < 0;
  if (is_by_leader_) {
    const std::string leader = TRY(status_field("Tgid"));
    handle = syscall(SYS_pidfd_open, parse_number<pid_t>(leader).value_or(0), 0);
  }
  Fd process = TRY(Fd::adopt(handle, "hold the caller"));
  TRY(confirm_waiting());
  return process;
}

Result<Fd> Caller::descriptor(int number) {
  if (number == AT_FDCWD) return open_own("cwd", O_PATH);
  const auto take = [&] { return Fd(static_cast<int>(syscall(SYS_pidfd_getfd, process_.get(), number, 0))); };
  // Its leader outlives a thread, whose number may have passed to another process.
  if (process_ && (!is_by_leader_ || faccessat(in_proc_.get(), "status", F_OK, 0) == 0)) {
    if (Fd file = take()) return file;
  }
  process_ = TRY(open_process());
  if (Fd file = take()) return file;
  // A main thread that has ended holds no descriptors any more.
  auto file = open_own(fmt::format("fd/{}", number).c_str(), O_PATH);
  if (!file) return answer(EBADF);
  return file;
}

bool Caller::is_path_only(int number, const Fd& copy) {
  if ((fcntl(copy.get(), F_GETFL) & O_PATH) == 0) return false;
  // So is any copy that had to be made through /proc.
  const auto file = open_own(fmt::format("fdinfo/{}", number).c_str(), O_RDONLY);
  const std::string text = file ? read_all(file->get(), kSmallFileBytes).value_or("") : "";
  const std::vector<std::string_view> words = split(text, "\t\n");
  const auto flags = std::ranges::find(words, "flags:");
  return words.end() - flags < 2 || (parse_number<int>(flags[1], 8).value_or(0) & O_PATH) != 0;
}

Result<std::string> Caller::status_field(std::string_view name) {
  std::array<char, 8192> block;
  ssize_t size = status_ ? pread(status_.get(), block.data(), block.size(), 0) : -1;
  if (size <= 0) {
    status_ = TRY(open_own("status", O_RDONLY));
    size = TRY(sys(pread(status_.get(), block.data(), block.size(), 0), "read the caller's status"));
  }
  // The kernel escapes a newline in the process's name, so no line is forged.
  std::string_view line(block.data(), static_cast<std::size_t>(size));
  const std::size_t start = line.find(fmt::format("\n{}:", name));
  if (start == std::string_view::npos) return fail("the caller's status has no {}", name);
  line = line.substr(start + 1, line.find('\n', start + 1) - start - 1);
  return std::string(line.substr(line.rfind('\t') + 1));
}

Result<mode_t> Caller::umask() {
  const std::string digits = TRY(status_field("Umask"));
  return parse_number<mode_t>(digits, 8).value_or(077);
}

Result<rlim_t> Caller::file_size_limit() const {
  rlimit limit{};
  TRY(outcome_of(prlimit(thread_, RLIMIT_FSIZE, nullptr, &limit)));
  TRY(confirm_waiting());
  return limit.rlim_cur;
}

Result<> Caller::signal(int number) {
  const Fd process = TRY(open_process());
  return outcome_of(syscall(SYS_pidfd_send_signal, process.get(), number, nullptr, 0));
}

int Caller::interruption(bool always_restarts) {
  const auto signals = [&](std::string_view name) {
    return parse_number<std::uint64_t>(status_field(name).value_or(""), 16).value_or(0);
  };
  const std::uint64_t open = ~signals("SigBlk");
  const int restart = always_restarts ? kRestart : kRestartIfAsked;
  if ((signals("SigPnd") & open) != 0) return restart;
  if ((signals("ShdPnd") & open) == 0) return 0;
  // If another thread took the signal, the caller would see the kernel's private code.
  return status_field("Threads") == "1" ? restart : always_restarts ? 0 : EINTR;
}

}  // namespace licol::sandbox
