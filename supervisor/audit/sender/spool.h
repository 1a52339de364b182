// The records that wait for one destination: a folder for each user, with numbered files of one record a
// line.
#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "sandbox/os/fd.h"

namespace licol::audit {

// All its texts are printable ASCII, and only the last has spaces.
struct Entry {
  std::int64_t received = 0;  // In nanoseconds since 1970.
  std::string run;
  std::uint64_t sequence = 0;
  std::string type;
  std::string line;
};

// For many threads that append, and one that takes.
class Spool {
 public:
  // With what an earlier sender has left in the folder.
  Spool(Fd folder, std::uint64_t bytes_for_a_user);

  // So that a record goes to every destination or to none, a caller asks each spool before it appends to any.
  [[nodiscard]] bool has_room(uid_t user, const Entry& entry);
  Result<> append(uid_t user, const Entry& entry);

  // As audit.to names it. While it is empty, the records stay.
  void set_destination(const std::string& destination);

  struct Work {
    std::string destination;
    std::vector<uid_t> users;  // Those who have records.
  };
  [[nodiscard]] Work await_work();
  // The user's oldest file, which takes no more from now on.
  Result<std::vector<Entry>> read_oldest(uid_t user);
  void remove_oldest(uid_t user);

  // For when the records will stay a while, and so should survive a loss of power.
  void sync();

 private:
  struct Segment {
    std::uint64_t number = 0;
    std::uint64_t bytes = 0;
  };
  struct Queue {
    std::deque<Segment> segments;
    std::uint64_t bytes = 0;
    std::uint64_t last_number = 0;
    Fd open;  // The last segment, while it takes more.
  };

  Fd folder_;
  std::uint64_t bytes_for_a_user_;
  std::mutex mutex_;  // For all below.
  std::condition_variable filled_;
  std::map<uid_t, Queue> queues_;
  std::string destination_;
};

}  // namespace licol::audit
