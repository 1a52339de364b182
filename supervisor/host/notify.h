#pragma once

#include <functional>
#include <string>

namespace licol {

// Takes one line for the user, from any thread. The command line prints it; nothing below that does.
using Notify = std::function<void(const std::string& line)>;

}  // namespace licol
