// Counts what a run sends to each host and receives from it.
#pragma once

#include <map>

#include "supervisor/journal/log/journal.h"

namespace licol::journal {

struct Traffic {
  std::uint64_t connections = 0;
  std::uint64_t sent = 0;  // Bytes, by the jail.
  std::uint64_t received = 0;
};

// For many threads.
class TrafficLog {
 public:
  explicit TrafficLog(Journal& journal) : journal_(journal) {}

  void count(const std::string& target, const Traffic& more);
  // It is journaled once for each target.
  void unreachable(const std::string& target, const std::string& reason);

  // At the run's end: journals the totals. Returns a line for the user if a host could not be reached.
  [[nodiscard]] std::optional<std::string> finish();

 private:
  Journal& journal_;

  std::mutex mutex_;  // For all below.
  std::map<std::string, std::string> unreachable_;
  std::map<std::string, Traffic> traffic_;
};

}  // namespace licol::journal
