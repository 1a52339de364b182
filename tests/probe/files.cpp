#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <set>

#include "verbs.h"

namespace licol::probe {
namespace {

mode_t octal(const std::string& text) {
  return static_cast<mode_t>(std::stoul(text, nullptr, 8));
}

std::string own_path(int file) {
  return "/proc/self/fd/" + std::to_string(file);
}

Answer read_first_line(const Words& words) {
  const int file = open(words.at(0).c_str(), O_RDONLY | O_CLOEXEC);
  std::array<char, 256> bytes{};
  if (file < 0 || read(file, bytes.data(), bytes.size() - 1) < 0) return {};
  close(file);
  const std::string text = bytes.data();
  return text.substr(0, text.find('\n'));
}

Answer write_text(const Words& words) {
  const int file = open(words.at(0).c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
  if (file < 0) return {};
  const ssize_t size = write(file, words.at(1).data(), words.at(1).size());
  return done(close(file) == 0 ? size : -1);
}

Answer list(const Words& words) {
  std::error_code error;
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(words.at(0), error))
    names.insert(entry.path().filename());
  errno = error.value();
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : " ") + name;
  return error ? Answer() : text;
}

Answer open_descriptors(const Words& /*words*/) {
  std::string text;
  for (int number = 0; number < 1024; ++number) {
    if (fcntl(number, F_GETFD) >= 0) text += (text.empty() ? "" : " ") + std::to_string(number);
  }
  return text;
}

Answer type_of(const Words& words) {
  struct stat status {};
  if (stat(words.at(0).c_str(), &status) != 0) return {};
  const std::map<mode_t, std::string> names{
      {S_IFREG, "file"}, {S_IFDIR, "folder"}, {S_IFIFO, "pipe"}, {S_IFCHR, "device"}, {S_IFSOCK, "socket"}};
  return names.at(status.st_mode & S_IFMT);
}

}  // namespace

Verbs file_verbs() {
  const auto on_path = [](auto call) {
    return [call](const Words& words) { return done(call(words.at(0).c_str())); };
  };
  const auto on_two_paths = [](auto call) {
    return [call](const Words& words) { return done(call(words.at(0).c_str(), words.at(1).c_str())); };
  };
  return {
      {"read", read_first_line},
      {"write", write_text},
      {"list", list},
      {"type", type_of},
      {"descriptors", open_descriptors},
      {"open-for-writing", on_path([](const char* path) { return open(path, O_WRONLY | O_CLOEXEC); })},
      {"unlink", on_path(unlink)},
      {"rmdir", on_path(rmdir)},
      {"mkdir", on_path([](const char* path) { return mkdir(path, 0755); })},
      {"truncate", on_path([](const char* path) { return truncate(path, 0); })},
      {"touch", on_path([](const char* path) { return utimensat(AT_FDCWD, path, nullptr, 0); })},
      {"set-attribute", on_path([](const char* path) { return setxattr(path, "user.probe", "1", 1, 0); })},
      {"chown", on_path([](const char* path) { return chown(path, getuid(), getgid()); })},
      {"mkfifo", on_path([](const char* path) { return mkfifo(path, 0644); })},
      {"empty", on_path([](const char* path) { return open(path, O_RDONLY | O_TRUNC); })},
      {"chmod-opened", on_path([](const char* path) { return fchmod(open(path, O_RDONLY), 0640); })},
      {"write-reopened",
       on_path([](const char* path) { return open(own_path(open(path, O_RDONLY)).c_str(), O_WRONLY); })},
      {"link-nameless", on_path([](const char* path) {
         return linkat(AT_FDCWD, own_path(open(".", O_TMPFILE | O_WRONLY, 0644)).c_str(), AT_FDCWD, path,
                       AT_SYMLINK_FOLLOW);
       })},
      {"exchange", on_two_paths([](const char* one, const char* other) {
         return renameat2(AT_FDCWD, one, AT_FDCWD, other, RENAME_EXCHANGE);
       })},
      {"rename", on_two_paths(rename)},
      {"link", on_two_paths(link)},
      {"symlink", on_two_paths(symlink)},
      {"chmod", [](const Words& words) { return done(chmod(words.at(0).c_str(), octal(words.at(1)))); }},
      {"fchmod", [](const Words& words) { return done(fchmod(std::stoi(words.at(0)), octal(words.at(1)))); }},
      {"create",
       [](const Words& words) {
         return done(open(words.at(0).c_str(), O_CREAT | O_CLOEXEC, octal(words.at(1))));
       }},
  };
}

}  // namespace licol::probe
