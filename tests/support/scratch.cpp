#include "support/scratch.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "sandbox/os/text.h"

namespace licol::test {

namespace fs = std::filesystem;

Scratch::Scratch() : path_(fs::canonical("/tmp") / "licol-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::system_error(errno, std::generic_category(), path_);
  chmod(path_.c_str(), 0755);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string make_folder(const std::string& path) {
  fs::create_directories(path);
  return path;
}

std::string write_file(const std::string& path, const std::string& contents, mode_t mode) {
  make_folder(fs::path(path).parent_path());
  std::ofstream(path, std::ios::binary) << contents;
  fs::permissions(path, static_cast<fs::perms>(mode));
  return path;
}

std::string write_script(const std::string& path, const std::string& commands) {
  return write_file(path, "#!/bin/sh\n" + commands + "\n", 0755);
}

std::string make_link(const std::string& path, const std::string& target) {
  make_folder(fs::path(path).parent_path());
  fs::create_symlink(target, path);
  return path;
}

std::string contents_of(const std::string& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

bool is_there(const std::string& path) {
  return fs::exists(fs::symlink_status(path));
}

mode_t mode_of(const std::string& path) {
  return static_cast<mode_t>(fs::symlink_status(path).permissions());
}

void give_to(const std::string& folder, uid_t user) {
  const auto give = [user](const fs::path& path) {
    struct stat status {};
    // A file or folder that another process has just removed is no matter.
    if (lstat(path.c_str(), &status) != 0 || status.st_uid == user || lchown(path.c_str(), user, user) == 0)
      return;
    if (errno != ENOENT) throw std::system_error(errno, std::generic_category(), path);
  };
  give(folder);
  std::error_code gone;
  for (fs::directory_iterator entry(folder, gone); !gone && entry != fs::directory_iterator();
       entry.increment(gone)) {
    std::error_code unknown;
    if (!entry->is_symlink(unknown) && entry->is_directory(unknown)) {
      give_to(entry->path(), user);
    } else {
      give(entry->path());
    }
  }
  if (gone && gone != std::errc::no_such_file_or_directory && gone != std::errc::not_a_directory)
    throw std::system_error(gone, folder);
}

std::map<std::string, std::string> snapshot(const std::string& folder) {
  std::map<std::string, std::string> found;
  std::map<ino_t, std::vector<std::string>> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    struct stat status {};
    lstat(entry.path().c_str(), &status);
    std::array<char, 256> attributes{};
    const ssize_t size = llistxattr(entry.path().c_str(), attributes.data(), attributes.size());
    std::string& state = found[entry.path().lexically_relative(folder)] =
        std::to_string(status.st_mode) + " ";
    for (const std::string_view name :
         split({attributes.data(), size > 0 ? std::size_t(size) : 0}, {"\0", 1})) {
      std::array<char, 256> value{};
      lgetxattr(entry.path().c_str(), name.data(), value.data(), value.size() - 1);
      if (name.starts_with("user.")) state.append(name).append("=").append(value.data()).append(" ");
    }
    if (S_ISREG(status.st_mode)) files[status.st_ino].push_back(entry.path().lexically_relative(folder));
    if (entry.is_symlink()) {
      state += fs::read_symlink(entry);
    } else if (entry.is_regular_file()) {
      state += contents_of(entry.path());
    }
  }
  for (const auto& [inode, names] : files) {
    for (const std::string& name : names) found[name] += " names: " + std::to_string(names.size());
  }
  return found;
}

}  // namespace licol::test
