// Tries things and says exactly how each went: probe VERB [ARG...] [, VERB [ARG...]]...
//
// Prints one line for each verb: "ok", "ok VALUE", or the name of the errno.
#include <algorithm>
#include <cstdio>
#include <cstring>

#include "verbs.h"

int main(int argc, char** argv) {
  using namespace licol::probe;
  Verbs verbs = file_verbs();
  verbs.merge(socket_verbs());
  verbs.merge(kernel_verbs());
  verbs.merge(load_verbs());
  verbs.merge(race_verbs());
  verbs.merge(hunt_verbs());
  verbs.merge(shuffle_verbs());

  const Words words(argv + 1, argv + argc);
  for (auto start = words.begin(); start != words.end();) {
    const auto end = std::find(start, words.end(), ",");
    const Answer answer = verbs.at(*start)(Words(start + 1, end));
    const std::string line = !answer ? strerrorname_np(errno) : answer->empty() ? "ok" : "ok " + *answer;
    std::puts(line.c_str());
    std::fflush(stdout);
    start = end == words.end() ? end : end + 1;
  }
  return 0;
}
