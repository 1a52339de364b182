// What both ways of applying a stage ask, and tell.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "sandbox/os/result.h"

namespace licol::stage {

// Shows the change to a protected path, and returns whether the user agrees. Null if nobody can be asked.
using Ask =
    std::function<Result<bool>(const std::string& path, const std::string& reason, const std::string& diff)>;

// By path, the reason.
using LeftOut = std::map<std::string, std::string>;

}  // namespace licol::stage
