// licol's standard output and error, which carry its jails' output and its own messages.
#pragma once

#include <string_view>

namespace licol {

// Waits also for a stream that does not block. Returns false if it takes no more.
bool write_out(int stream, std::string_view bytes);

// From now on, what is written gives a CI runner no order. A file gets it unchanged. Before any thread
// starts.
void escape_runner_commands();

}  // namespace licol
