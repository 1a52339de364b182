// What this run and earlier ones have made under guarded names, and so may change or remove again. Without
// its file, a jail is only refused more.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "sandbox/os/status.h"

namespace licol::view {

// For many threads.
class MadeFiles {
 public:
  explicit MadeFiles(std::string file);

  // False for a file that someone else has written since.
  [[nodiscard]] bool has(const Status& status) const;
  void add(const Status& status);
  void remove(const Status& status);

  // Files with a secret's name. Each is a jail's own only for as long as it holds what a jail has written.
  [[nodiscard]] std::vector<std::string> secrets() const;
  [[nodiscard]] bool has_secret(const std::string& path, const std::string& contents) const;
  void note_secret(const std::string& path, const std::string& contents);
  void move_secret(const std::string& from, const std::string& to);

  // Together with what other runs have saved meanwhile.
  void save();

 private:
  struct Record {
    std::map<Inode, std::int64_t> files;         // With when each was last written. -1 if it is gone.
    std::map<std::string, std::string> secrets;  // With the digest of its contents.

    void serialize(auto& archive) { archive(files, secrets); }
  };

  std::string file_;
  mutable std::mutex mutex_;  // For the two below.
  Record known_;
  Record news_;
};

}  // namespace licol::view
