#include "supervisor/run/disk_watch.h"

#include <sys/statvfs.h>

#include <algorithm>

#include "policy/syntax/units.h"
#include "sandbox/os/files.h"

namespace licol {
namespace {

// What stays free: a share of what was free at the start, up to these.
constexpr std::uint64_t kShareKept = 8;
constexpr std::uint64_t kMostBytesKept = 1 << 30;
constexpr std::uint64_t kMostFilesKept = 10'000;
// A smaller reserve is used up between two looks, and a write there just fails.
constexpr std::uint64_t kLeastBytesKept = 4 << 20;
// More than any disk takes.
constexpr std::uint64_t kBytesInMillisecond = 8 << 20;
constexpr std::uint64_t kFilesInMillisecond = 200;
constexpr std::uint64_t kLongestWaitMs = 1000;

}  // namespace

Result<> DiskWatch::start(const std::vector<std::string>& writable_paths, const OnFailure& abort) {
  for (const std::string& path : writable_paths) {
    auto place = open_without_links(AT_FDCWD, path, O_PATH);
    struct statvfs room {};
    if (!place || fstatvfs(place->get(), &room) != 0) continue;
    const std::uint64_t bytes = std::min(room.f_bavail * room.f_frsize / kShareKept, kMostBytesKept);
    if (bytes >= kLeastBytesKept)
      disks_.push_back(
          {path, std::move(*place), bytes, std::min(room.f_favail / kShareKept, kMostFilesKept)});
  }
  const auto watch = [this] {
    Result<int> wait = look();
    while (wait && !is_ready(thread_.stop_fd(), *wait)) wait = look();
    return wait.map([](int /*milliseconds*/) {});
  };
  return thread_.start(watch, abort);
}

Result<int> DiskWatch::look() const {
  std::uint64_t wait = kLongestWaitMs;
  for (const auto& [path, place, least_bytes, least_files] : disks_) {
    struct statvfs room {};
    if (fstatvfs(place.get(), &room) != 0) continue;
    const std::uint64_t bytes = room.f_bavail * room.f_frsize;
    if (bytes < least_bytes)
      return fail("the disk with {} has only {} left", path, policy::format_size(bytes));
    if (room.f_favail < least_files)
      return fail("the disk with {} has room for only {} more files", path, room.f_favail);
    wait = std::min(wait, (bytes - least_bytes) / kBytesInMillisecond);
    // Some file systems have no limit on files, and say 0.
    if (least_files > 0) wait = std::min(wait, (room.f_favail - least_files) / kFilesInMillisecond);
  }
  return static_cast<int>(std::max<std::uint64_t>(wait, 1));
}

}  // namespace licol
