// Ends a run before it fills a disk that the host needs too.
#pragma once

#include <functional>
#include <thread>
#include <vector>

#include "sandbox/os/fd.h"

namespace licol {

class DiskWatch {
 public:
  // `stop` is an eventfd.
  DiskWatch(const std::vector<std::string>& writable_paths, std::function<void(const Error&)> abort, Fd stop);
  ~DiskWatch();

 private:
  struct Disk {
    std::string path;
    Fd place;
    std::uint64_t least_bytes = 0;
    std::uint64_t least_files = 0;
  };

  // How long it can go unwatched, or why the run ends.
  [[nodiscard]] Result<int> look() const;

  std::vector<Disk> disks_;
  Fd stop_;
  std::thread thread_;
};

}  // namespace licol
