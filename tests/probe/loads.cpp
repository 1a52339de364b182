// Every load ends by itself, whatever the limits.
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <ctime>

#include "verbs.h"

namespace licol::probe {
namespace {

Answer allocate_megabytes(const Words& words) {
  const std::size_t bytes = std::stoul(words.at(0)) << 20;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return {};
  std::memset(memory, 1, bytes);
  return done(munmap(memory, bytes));
}

// Has this many children at once.
Answer fork_children(const Words& words) {
  std::array<int, 2> gate{};
  if (pipe(gate.data()) != 0) return {};
  int failure = 0;
  for (int left = std::stoi(words.at(0)); left > 0 && failure == 0; --left) {
    const pid_t child = fork();
    if (child < 0) failure = errno;
    if (child != 0) continue;
    close(gate[1]);
    char byte = 0;
    _exit(static_cast<int>(read(gate[0], &byte, 1)));
  }
  close(gate[1]);
  while (wait(nullptr) > 0) {
  }
  errno = failure;
  return done(-failure);
}

Answer spin_milliseconds(const Words& words) {
  while (std::clock() < std::stol(words.at(0)) * (CLOCKS_PER_SEC / 1000)) {
  }
  return "";
}

// Runs a program this many times, and shows the median of the microseconds that each took.
Answer time_execs(const Words& words) {
  std::vector<char*> arguments;
  for (std::size_t at = 1; at < words.size(); ++at) arguments.push_back(const_cast<char*>(words[at].c_str()));
  arguments.push_back(nullptr);
  std::vector<double> times(std::stoul(words.at(0)));
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  posix_spawn_file_actions_adddup2(&quiet, STDERR_FILENO, STDOUT_FILENO);
  for (double& time : times) {
    const auto began = std::chrono::steady_clock::now();
    pid_t child = 0;
    errno = posix_spawn(&child, arguments[0], &quiet, nullptr, arguments.data(), environ);
    if (errno != 0 || waitpid(child, nullptr, 0) < 0) return {};
    time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - began).count();
  }
  std::ranges::sort(times);
  return std::to_string(times.at(times.size() / 2));
}

Answer wait_for_input_to_end(const Words& /*words*/) {
  char byte = 0;
  while (read(STDIN_FILENO, &byte, 1) > 0) {
  }
  return "";
}

}  // namespace

Verbs load_verbs() {
  return {{"allocate", allocate_megabytes},
          {"execs", time_execs},
          {"fork", fork_children},
          {"spin", spin_milliseconds},
          {"wait", wait_for_input_to_end}};
}

}  // namespace licol::probe
