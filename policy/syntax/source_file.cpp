#include "policy/syntax/source_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "policy/syntax/paths.h"
#include "sandbox/os/fd.h"

namespace licol::policy {
namespace {

tl::unexpected<Error> unreadable(const Origin& file, int error) {
  return refuse(file, "cannot be read: " + std::generic_category().message(error),
                error == EACCES ? "let this user read it and enter the folders above it"
                                : "check the path, and any link on it");
}

}  // namespace

bool may_exist(const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) == 0) return true;
  if (errno != ENOENT) return errno != ENOTDIR;
  // The folder may be a link into a checkout of dotfiles that has moved.
  const std::string folder(parent_view_of(path));
  return is_link(folder) && stat(folder.c_str(), &status) != 0;
}

bool is_plain_file_of_owner(const std::string& path, const std::string& owned) {
  struct stat file {};
  struct stat other {};
  return stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) && !is_link(path) &&
         stat(owned.c_str(), &other) == 0 && file.st_uid == other.st_uid;
}

bool is_link(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && S_ISLNK(status.st_mode);
}

Result<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> real{};
  if (realpath(path.c_str(), real.data()) != nullptr) return std::string(real.data());
  const int error = errno;
  if (error == ENOENT && is_link(path)) {
    return refuse({path}, "is a dangling link or a pipe",
                  "save the policy in a plain file, or remove the link");
  }
  return unreadable({path}, error);
}

Result<std::string> read_policy_file(const std::string& real, const Origin& file) {
  const Fd fd(open(real.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW));
  if (!fd) return unreadable(file, errno);
  struct stat status {};
  if (fstat(fd.get(), &status) != 0) return unreadable(file, errno);
  if (!S_ISREG(status.st_mode))
    return refuse(file, "is not a regular file", "save the policy in a plain file");
  std::string text;
  std::array<char, 4096> block{};
  while (text.size() <= kMaxFileBytes) {
    const ssize_t count = read(fd.get(), block.data(), block.size());
    if (count == 0) return text;
    if (count < 0 && errno != EINTR) return unreadable(file, errno);
    if (count > 0) text.append(block.data(), static_cast<std::size_t>(count));
  }
  return refuse(file, "is larger than 1 MiB", "check that it is a policy, and shorten it");
}

Result<std::vector<std::string>> list_policy_files(const std::string& folder) {
  std::vector<std::string> paths;
  if (!may_exist(folder)) return paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    // As in a shell, * skips hidden names, among them an editor's lock files.
    const std::string name = entry->path().filename();
    if (name.ends_with(".toml") && !name.starts_with('.')) paths.push_back(entry->path());
  }
  if (error) return unreadable({folder}, error.value());
  std::sort(paths.begin(), paths.end());
  return paths;
}

}  // namespace licol::policy
