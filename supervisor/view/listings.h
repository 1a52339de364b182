// What a scan must look at in each folder of a large tree, kept from one run for the next. Listing and
// judging names is most of its time, and the kernel stamps a folder whenever a name in it comes or goes, with
// a time that no user can set.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "sandbox/os/files.h"
#include "sandbox/os/status.h"

namespace licol::view {

constexpr const char* kListingsFolder = "listings";

// A folder's change time, or 0 if a later change might leave that the same.
[[nodiscard]] std::int64_t settled_change_time(const Status& folder);
[[nodiscard]] std::int64_t settled_change_time(const Fd& folder);

class Listings {
 public:
  using Filter = std::function<bool(const FolderEntry&)>;

  // A file holds nothing if it is missing, damaged, or written by another version or under other `rules`.
  Listings(std::string file, std::string rules);

  // At least the entries that pass `matters`, which may depend on `rules` and `place` alone.
  Result<std::vector<FolderEntry>> list(const Fd& folder, const std::string& place, const Filter& matters);
  // The scan has read a file, which a kept listing would spare the next one.
  void count_read();
  // After a whole scan. It writes only if that saves the next one much, and a failure costs only time.
  void save();

 private:
  struct Listing {
    Inode folder;
    std::int64_t changed = 0;
    std::vector<FolderEntry> entries;
    bool is_met = false;

    void serialize(auto& archive) { archive(folder.device, folder.number, folder.born, changed, entries); }
  };

  [[nodiscard]] std::string first_line_for(std::string_view body) const;
  [[nodiscard]] bool keeps_exact_times(const Fd& folder, std::uint64_t device);

  std::string file_;
  std::string rules_;
  std::unordered_map<std::string, Listing> known_;
  std::map<std::uint64_t, bool> exact_devices_;
  bool has_news_ = false;
  std::size_t newly_listed_ = 0;  // Entries.
};

}  // namespace licol::view
