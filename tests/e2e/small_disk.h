#pragma once

#include <sched.h>
#include <sys/mount.h>

#include <system_error>

#include "support/scratch.h"

namespace licol::test {

// A small file system of the test's own, for as long as this lives.
class SmallDisk {
 public:
  SmallDisk(std::string path, const char* options) : path_(std::move(path)) {
    if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        mount("tmpfs", make_folder(path_).c_str(), "tmpfs", 0, options) != 0) {
      throw std::system_error(errno, std::generic_category(), path_);
    }
  }
  SmallDisk(const SmallDisk&) = delete;
  SmallDisk& operator=(const SmallDisk&) = delete;
  ~SmallDisk() { umount2(path_.c_str(), MNT_DETACH); }

 private:
  std::string path_;
};

}  // namespace licol::test
