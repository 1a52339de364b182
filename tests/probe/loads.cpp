// Every load ends by itself, whatever the limits.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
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

Answer wait_for_input_to_end(const Words& /*words*/) {
  char byte = 0;
  while (read(STDIN_FILENO, &byte, 1) > 0) {
  }
  return "";
}

}  // namespace

Verbs load_verbs() {
  return {{"allocate", allocate_megabytes},
          {"fork", fork_children},
          {"spin", spin_milliseconds},
          {"wait", wait_for_input_to_end}};
}

}  // namespace licol::probe
