#include "sandbox/os/files.h"

#include <dirent.h>
#include <linux/openat2.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <array>
#include <climits>

namespace licol {
namespace {

mode_t type_of(int folder, const dirent64& entry) {
  if (entry.d_type != DT_UNKNOWN) return DTTOIF(entry.d_type);
  struct stat status {};
  return fstatat(folder, entry.d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? status.st_mode & S_IFMT : 0;
}

Result<std::string> read_expecting(int fd, std::size_t max_bytes, std::size_t expected) {
  std::string contents;
  contents.reserve(std::min(expected, max_bytes));
  std::array<char, 8192> block;
  while (true) {
    const ssize_t size = TRY(sys(TEMP_FAILURE_RETRY(read(fd, block.data(), block.size())), "read"));
    if (size == 0) return contents;
    contents.append(block.data(), static_cast<std::size_t>(size));
    if (contents.size() > max_bytes) return fail_with(EFBIG, "read more than {} bytes", max_bytes);
  }
}

}  // namespace

Result<Fd> open_at(int folder, const std::string& path, int flags, mode_t mode) {
  return Fd::adopt(openat(folder, path.c_str(), flags | O_CLOEXEC, mode), "open {}", path);
}

Result<Fd> open_without_links(int folder, const std::string& path, int flags, mode_t mode) {
  open_how how{
      .flags = static_cast<unsigned>(flags | O_CLOEXEC), .mode = mode, .resolve = RESOLVE_NO_SYMLINKS};
  return Fd::adopt(syscall(SYS_openat2, folder, path.c_str(), &how, sizeof how), "open {}", path);
}

Result<struct stat> status_of(int fd) {
  struct stat status {};
  TRY(sys(fstat(fd, &status), "examine descriptor {}", fd));
  return status;
}

bool same_file(const struct stat& one, const struct stat& other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

std::string proc_path(int fd) {
  return fmt::format("/proc/self/fd/{}", fd);
}

Result<std::string> read_link(int folder, const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t size =
      TRY(sys(readlinkat(folder, path.c_str(), target.data(), target.size()), "read link {}", path));
  return std::string(target.data(), static_cast<std::size_t>(size));
}

Result<std::string> read_all(int fd, std::size_t max_bytes) {
  return read_expecting(fd, max_bytes, 0);
}

Result<std::string> read_file(int folder, const std::string& path, std::size_t max_bytes) {
  const Fd file = TRY(open_at(folder, path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
  const struct stat status = TRY(status_of(file.get()));
  if (!S_ISREG(status.st_mode)) return fail("{} is not a regular file", path);
  auto contents = read_expecting(file.get(), max_bytes, static_cast<std::size_t>(status.st_size));
  if (!contents) return fail_with(contents.error().code, "read {}", path);
  return contents;
}

Result<> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = TRY(sys(TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size())), "write"));
    bytes.remove_prefix(static_cast<std::size_t>(size));
  }
  return {};
}

bool write_fully(int stream, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = TEMP_FAILURE_RETRY(write(stream, bytes.data(), bytes.size()));
    if (size < 0 && (errno != EAGAIN || !is_ready(stream, -1, POLLOUT))) return false;
    if (size > 0) bytes.remove_prefix(static_cast<std::size_t>(size));
  }
  return true;
}

Result<> fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) TRY(sys(open("/dev/null", O_RDWR), "open /dev/null"));
  }
  return {};
}

Result<> write_control(int folder, const std::string& path, std::string_view value) {
  const Fd file = TRY(open_at(folder, path, O_WRONLY));
  TRY(sys(write(file.get(), value.data(), value.size()), "write '{}' to {}", value, path));
  return {};
}

Result<> create_file(int folder, const std::string& path, std::string_view contents, mode_t mode) {
  const Fd file = TRY(open_at(folder, path, O_WRONLY | O_CREAT | O_EXCL, mode));
  const auto written = write_all(file.get(), contents);
  if (!written) return fail_with(written.error().code, "write {}", path);
  return {};
}

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  TRY(sys(pipe2(ends.data(), O_CLOEXEC), "make a pipe"));
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

Result<Fd> lock_folder(const std::string& path, int how) {
  Fd folder = TRY(open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
  TRY(sys(TEMP_FAILURE_RETRY(flock(folder.get(), how)), "lock {}", path));
  return folder;
}

Result<Fd> memory_file(std::string_view contents) {
  Fd file = TRY(Fd::adopt(memfd_create("licol", MFD_CLOEXEC), "make a file in memory"));
  TRY(write_all(file.get(), contents));
  TRY(sys(lseek(file.get(), 0, SEEK_SET), "rewind a file in memory"));
  return file;
}

Result<std::vector<FolderEntry>> list_folder(int folder) {
  std::vector<FolderEntry> entries;
  alignas(dirent64) std::array<char, 16384> block;
  // A jailed program may just have set the time of access. Only the folder's owner can ask to keep it.
  fcntl(folder, F_SETFL, O_NOATIME);
  while (true) {
    const ssize_t size = TRY(sys(getdents64(folder, block.data(), block.size()), "list a folder"));
    if (size == 0) return entries;
    for (std::size_t offset = 0; offset < static_cast<std::size_t>(size);) {
      const auto& entry = *reinterpret_cast<const dirent64*>(&block[offset]);
      offset += entry.d_reclen;
      const std::string_view name = entry.d_name;
      if (name != "." && name != "..") entries.push_back({std::string(name), type_of(folder, entry)});
    }
  }
}

std::vector<FolderEntry> entries_in(int folder, const std::string& path, int flags) {
  const Fd opened(openat(folder, path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags));
  return opened ? list_folder(opened.get()).value_or(std::vector<FolderEntry>{}) : std::vector<FolderEntry>{};
}

}  // namespace licol
