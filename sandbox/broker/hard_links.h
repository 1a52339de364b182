// A write through a hard link would also change the file under its other names, which may be guarded or lie
// outside the jail. So a file is copied first, unless the jail itself made all of its further names.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "sandbox/broker/write_handler.h"
#include "sandbox/jail/zones.h"

namespace licol::sandbox {

class HardLinks {
 public:
  [[nodiscard]] bool has_foreign_names(const Status& file) const;

  // Each takes the status from before the call.
  void linked(const Status& file, const std::string& new_path);
  void unlinked(const Status& file);

  // For a descriptor whose own name is gone, or that never had one. Empty if unknown, and not verified.
  [[nodiscard]] std::string latest_name(const Status& file) const;

 private:
  struct Names {
    std::uint32_t count = 0;
    std::string latest;
  };

  mutable std::mutex mutex_;
  std::map<Inode, Names> known_;
};

// Gives this one name a copy of its own, and returns the copy's status.
Result<Status> separate(const JailRoot& root, WriteHandler& write_handler, Caller& caller,
                        const Entry& entry);

}  // namespace licol::sandbox
