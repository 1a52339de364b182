// Ends a run before it fills a disk that the host needs too.
#pragma once

#include <vector>

#include "sandbox/os/fd.h"
#include "sandbox/os/thread.h"

namespace licol {

class DiskWatch {
 public:
  Result<> start(const std::vector<std::string>& writable_paths, const OnFailure& abort);

 private:
  struct Disk {
    std::string path;
    Fd place;
    std::uint64_t least_bytes = 0;
    std::uint64_t least_files = 0;
  };

  // How long it can go unwatched, or why the run ends.
  Result<int> look() const;

  std::vector<Disk> disks_;
  PollingThread thread_;
};

}  // namespace licol
