// One thread makes a call again and again while another changes what its path means. Each verb says how many
// calls succeeded and how many failed, as "both", "all" or "none".
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <thread>

#include "verbs.h"

namespace licol::probe {
namespace {

using Call = std::function<long(const char*)>;

Call call_named(const std::string& name) {
  const std::map<std::string, Call> calls{
      {"write", [](const char* path) { return close(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644)); }},
      {"empty", [](const char* path) { return close(open(path, O_RDONLY | O_TRUNC)); }},
      {"chmod", [](const char* path) { return chmod(path, 0707); }},
      {"truncate", [](const char* path) { return truncate(path, 0); }}};
  return calls.at(name);
}

Answer race(const std::string& rounds, const std::function<long()>& attempt,
            const std::function<void()>& disturb) {
  std::atomic<bool> is_over = false;
  std::thread other([&] {
    while (!is_over) disturb();
  });
  int successes = 0;
  int attempts = 0;
  // A busy machine may run one thread alone for a while.
  const int least = std::stoi(rounds);
  for (; attempts < least || (attempts < 100 * least && (successes == 0 || successes == attempts));
       ++attempts) {
    successes += attempt() >= 0 ? 1 : 0;
  }
  is_over = true;
  other.join();
  return successes == attempts ? "all" : successes == 0 ? "none" : "both";
}

// ROUNDS CALL PATH PATH
Answer swap_text(const Words& words) {
  std::array<volatile char, 512> path{};
  std::size_t turn = 0;
  const Call call = call_named(words.at(1));
  return race(
      words.at(0), [&] { return call(const_cast<const char*>(path.data())); },
      [&] {
        const std::string& next = words.at(2 + turn++ % 2);
        for (std::size_t index = 0; index <= next.size(); ++index) path.at(index) = next[index];
        std::this_thread::yield();
      });
}

// ROUNDS CALL PATH ONE OTHER: the last two names are exchanged.
Answer swap_names(const Words& words) {
  const Call call = call_named(words.at(1));
  return race(
      words.at(0), [&] { return call(words.at(2).c_str()); },
      [&] { renameat2(AT_FDCWD, words.at(3).c_str(), AT_FDCWD, words.at(4).c_str(), RENAME_EXCHANGE); });
}

// ROUNDS ONE OTHER NAME: makes and removes NAME in a folder that is renamed to and fro.
Answer move_folder(const Words& words) {
  const int folder = open(words.at(1).c_str(), O_PATH);
  const char* name = words.at(3).c_str();
  std::size_t turn = 0;
  return race(
      words.at(0),
      [&] {
        const int made = close(openat(folder, name, O_WRONLY | O_CREAT, 0644));
        // It cannot be removed if it has slipped under a guarded name.
        if (made == 0 && unlinkat(folder, name, 0) != 0) std::abort();
        return made;
      },
      [&] { turn += rename(words.at(1 + turn % 2).c_str(), words.at(2 - turn % 2).c_str()) == 0 ? 1U : 0U; });
}

// ROUNDS: a call that ran twice would find its own folder there.
Answer make_under_signals(const Words& words) {
  struct sigaction handler {};
  handler.sa_handler = [](int) {};
  handler.sa_flags = SA_RESTART;
  const itimerval every{{0, 1000}, {0, 1000}};
  if (sigaction(SIGALRM, &handler, nullptr) != 0 || setitimer(ITIMER_REAL, &every, nullptr) != 0) return {};
  for (int left = std::stoi(words.at(0)); left > 0; --left) {
    if (mkdir("once", 0755) != 0 || rmdir("once") != 0) return {};
  }
  return "";
}

}  // namespace

Verbs race_verbs() {
  return {{"swap-text", swap_text},
          {"swap-names", swap_names},
          {"move-folder", move_folder},
          {"under-signals", make_under_signals}};
}

}  // namespace licol::probe
