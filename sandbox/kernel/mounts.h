// The mount calls that work on descriptors, so that no path is looked up twice.
#pragma once

#include <sys/mount.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>

#include "sandbox/os/fd.h"

namespace licol::sandbox {

constexpr std::uint64_t kMountWritable = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
constexpr std::uint64_t kMountReadOnly = kMountWritable | MOUNT_ATTR_RDONLY;
// The kernel notes a read only on a mount that is not read-only.
constexpr std::uint64_t kMountSubstitute = kMountWritable | MOUNT_ATTR_NOEXEC;
// A device can be written on a read-only mount, but its owner and mode cannot be changed.
constexpr std::uint64_t kMountDevice = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC | MOUNT_ATTR_RDONLY;

using MountOption = std::pair<const char*, const char*>;  // A switch has no value.

// Each of these two returns a mount that is attached nowhere yet. `name` is for messages.
Result<Fd> new_filesystem(const char* type, std::initializer_list<MountOption> options,
                          std::uint64_t attributes, const std::string& name);
Result<Fd> copy_mounts(const Fd& source, std::uint64_t attributes, const std::string& name);

Result<> attach(const Fd& mount, const Fd& target, const std::string& name);

// Sets the attributes on this one mount, and reads them back.
Result<> restrict_mount(const Fd& mount, std::uint64_t attributes, const std::string& name);

}  // namespace licol::sandbox
