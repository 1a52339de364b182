#include "sandbox/kernel/landlock.h"

#include <linux/landlock.h>
#include <sys/syscall.h>

#include "sandbox/os/files.h"

namespace licol::sandbox {
namespace {

// Debian 12's headers stop at ABI 2.
constexpr std::uint64_t kAbi2Rights = (LANDLOCK_ACCESS_FS_REFER << 1) - 1;
constexpr std::uint64_t kTruncate = 1ULL << 14;     // ABI 3
constexpr std::uint64_t kIoctlDevice = 1ULL << 15;  // ABI 5
constexpr std::uint64_t kResolveUnix = 1ULL << 16;  // ABI 9
constexpr std::uint64_t kScopeAbstractSockets = 1;  // ABI 6
constexpr std::uint64_t kScopeSignals = 2;          // ABI 6

// An older kernel accepts the longer structure while the fields that it lacks are zero.
struct RulesetAttributes {
  std::uint64_t handled_access_fs = 0;
  std::uint64_t handled_access_net = 0;
  std::uint64_t scoped = 0;
};

constexpr std::uint64_t kRead = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr std::uint64_t kOverwrite = LANDLOCK_ACCESS_FS_WRITE_FILE | kTruncate;
constexpr std::uint64_t kMakeDevices = LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK;

// The kernel rejects any other right in a rule on something that is not a folder.
constexpr std::uint64_t kRightsOfFiles =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | kOverwrite | kIoctlDevice | kResolveUnix;

std::uint64_t bits_of(Rights rights) {
  switch (rights) {
    case Rights::read: return kRead | LANDLOCK_ACCESS_FS_EXECUTE;
    case Rights::overwrite: return kOverwrite;
    case Rights::write: return (kAbi2Rights & ~kMakeDevices) | kTruncate;
    case Rights::device: return kRead | kOverwrite | kIoctlDevice;
    case Rights::connect: return kResolveUnix;
  }
  return 0;
}

}  // namespace

Result<int> landlock_abi() {
  const long abi = TRY(
      sys(syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION), "use Landlock"));
  if (abi < kOldestLandlockAbi)
    return fail("this kernel's Landlock ABI is {}; licol needs {}", abi, kOldestLandlockAbi);
  return static_cast<int>(abi);
}

Result<Landlock> Landlock::create() {
  const int abi = TRY(landlock_abi());
  RulesetAttributes attributes{.handled_access_fs = kAbi2Rights};
  if (abi >= kLandlockAbiForTruncating) attributes.handled_access_fs |= kTruncate;
  if (abi >= 5) attributes.handled_access_fs |= kIoctlDevice;
  if (abi >= 6) attributes.scoped = kScopeAbstractSockets | kScopeSignals;
  if (abi >= kLandlockAbiForSockets) attributes.handled_access_fs |= kResolveUnix;
  Fd ruleset = TRY(Fd::adopt(syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0),
                             "make a Landlock ruleset"));
  return Landlock(std::move(ruleset), attributes.handled_access_fs);
}

Result<> Landlock::allow(int file, Rights rights) const {
  const struct stat status = TRY(status_of(file));
  const std::uint64_t allowed =
      bits_of(rights) & handled_ & (S_ISDIR(status.st_mode) ? ~0ULL : kRightsOfFiles);
  if (allowed == 0) return {};
  const landlock_path_beneath_attr rule{.allowed_access = allowed, .parent_fd = file};
  TRY(sys(syscall(SYS_landlock_add_rule, ruleset_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0),
          "add a Landlock rule"));
  return {};
}

Result<> Landlock::enforce() const {
  TRY(sys(syscall(SYS_landlock_restrict_self, ruleset_.get(), 0), "enforce Landlock"));
  return {};
}

}  // namespace licol::sandbox
