// licol's own exit codes. Any other is the command's.
#pragma once

namespace licol {

constexpr int kExitUnverified = 123;
constexpr int kExitTimedOut = 124;
constexpr int kExitRefused = 125;
constexpr int kExitNotExecutable = 126;
constexpr int kExitNotFound = 127;
constexpr int kExitForSignal = 128;

}  // namespace licol
