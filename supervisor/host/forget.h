// Takes the user's keys out of this process's memory.
#pragma once

#include <atomic>

namespace licol {

// The program's `operator delete` obeys it. It is on for as long as the process may hold a key.
inline std::atomic<bool> wipes_freed_memory =
    true;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

// Once every object that holds a key is gone: wipes the environment, and the part of the stack that is not in
// use.
void forget_keys();

}  // namespace licol
