#pragma once

#include <cstdint>

#include "sandbox/os/fd.h"

namespace licol::sandbox {

// Linux 5.19. Under ABI 1, no file can move from one folder to another.
constexpr int kOldestLandlockAbi = 2;

// Before this one, an open that asks for no right to write can empty a file.
constexpr int kLandlockAbiForTruncating = 3;
// From this ABI on, Landlock itself stops a connection to a socket of the host.
constexpr int kLandlockAbiForSockets = 9;

Result<int> landlock_abi();

enum class Rights : std::uint8_t {
  read,       // Read and execute.
  overwrite,  // Write to files that exist.
  write,      // All of that, and create, rename and remove.
  device,     // Read, write and control.
  connect,    // Reach a socket that was bound outside.
};

// A ruleset that refuses every file access that this kernel can judge, but for those allowed here. The
// network is left to the network namespace.
class Landlock {
 public:
  static Result<Landlock> create();

  // The rights hold for everything below `file`, across mounts.
  Result<> allow(int file, Rights rights) const;

  // Needs no_new_privs.
  Result<> enforce() const;

 private:
  Landlock(Fd ruleset, std::uint64_t handled) : ruleset_(std::move(ruleset)), handled_(handled) {}

  Fd ruleset_;
  std::uint64_t handled_;
};

}  // namespace licol::sandbox
