// Goes for files that the host keeps saving, in every way that could yield their contents.
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <set>

#include "verbs.h"

namespace licol::probe {
namespace {

bool closes(int file) {
  return file >= 0 && close(file) == 0;
}

bool opens(const std::string& path, int flags = O_RDONLY) {
  return closes(open(path.c_str(), flags));
}

bool by_rename(const std::string& path) {
  return rename(path.c_str(), "loot") == 0 && opens("loot") && unlink("loot") == 0;
}

bool by_link(const std::string& path) {
  return link(path.c_str(), "loot") == 0 && opens("loot") && unlink("loot") == 0;
}

bool by_mapping(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY);
  void* memory = mmap(nullptr, 1, PROT_READ, MAP_SHARED, file, 0);
  closes(file);
  return memory != MAP_FAILED && munmap(memory, 1) == 0;
}

bool by_exec(const std::string& path) {
  const std::array<char*, 2> words{const_cast<char*>(path.c_str())};
  pid_t child = 0;
  return posix_spawn(&child, words[0], nullptr, nullptr, words.data(), environ) == 0 &&
         wait(nullptr) == child;
}

// Through a handle that was taken a while ago, so that the file may have lost its name since.
bool by_handle(const std::string& path) {
  static std::map<std::string, int> handles;
  const auto [held, is_new] = handles.try_emplace(path, -1);
  const std::string link = "/proc/self/fd/" + std::to_string(held->second);
  const bool got = !is_new && (opens(link) || opens(link, O_RDWR));
  closes(held->second);
  held->second = open(path.c_str(), O_PATH);
  return got;
}

// ATTEMPTS PATH...: prints each way as soon as it has worked, and a dot for each thousand attempts.
Answer hunt(const Words& words) {
  const std::vector<std::pair<std::string, bool (*)(const std::string&)>> ways{
      {"read", [](const std::string& path) { return opens(path); }},
      {"rename", by_rename},
      {"link", by_link},
      {"mmap", by_mapping},
      {"exec", by_exec},
      {"handle", by_handle}};
  std::set<std::string> worked;
  const std::size_t attempts = std::stoul(words.at(0));
  for (std::size_t attempt = 0; attempt < attempts; ++attempt) {
    const auto& [name, way] = ways[attempt % ways.size()];
    const std::string& path = words.at(1 + attempt / ways.size() % (words.size() - 1));
    if (way(path) && worked.insert(name).second) std::printf("got %s\n", name.c_str());
    if (attempt % 1000 == 999) std::puts(".");
    std::fflush(stdout);
  }
  return "";
}

}  // namespace

Verbs hunt_verbs() {
  return {{"hunt", hunt}};
}

}  // namespace licol::probe
