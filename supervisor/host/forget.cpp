#include "supervisor/host/forget.h"

#include <unistd.h>

#include <array>
#include <cstring>

namespace licol {
namespace {

// Deeper than the calls that read files, with their buffers, go.
[[gnu::noinline]] void wipe_stack() {
  std::array<char, 192 << 10> unused;
  explicit_bzero(unused.data(), unused.size());
}

}  // namespace

void forget_keys() {
  for (char** entry = environ; *entry != nullptr; ++entry) explicit_bzero(*entry, std::strlen(*entry));
  *environ = nullptr;
  wipe_stack();
}

}  // namespace licol
