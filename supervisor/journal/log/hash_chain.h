// A run's journal: JSON Lines, only ever appended to, each record hashed together with the one before.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "sandbox/os/fd.h"

namespace licol::journal {

using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;

// For one thread at a time.
class ChainWriter {
 public:
  // Holds a lock on the file, by which others know that the run is not over.
  static Result<ChainWriter> create(const std::string& path);

  // Returns the line, without its newline. Every string must be valid UTF-8. After a failure the file is as
  // it was.
  Result<std::string> append(std::string_view type, const Json& fields);

  [[nodiscard]] std::uint64_t records() const { return records_; }
  // From now on the run counts as over.
  void close() { file_.reset(); }

 private:
  explicit ChainWriter(Fd file) : file_(std::move(file)) {}

  Fd file_;
  off_t size_ = 0;
  std::uint64_t records_ = 0;
  std::string last_hash_;
};

struct Contents {
  std::vector<Json> records;  // Up to the first that is not sound.
  std::string fault;          // What is wrong with that one.
  bool is_torn = false;       // The last line was cut short, as by a crash. That is no fault.
};

// `trim` may drop from each record what the caller does not need.
Result<Contents> read_journal(const std::string& path, int newest_version = kVersion,
                              const std::function<void(Json&)>& trim = {});

// As stored and printed: one line of ASCII.
[[nodiscard]] std::string to_line(const Json& value);

// RFC 3339, in UTC, to the microsecond.
[[nodiscard]] std::string format_time(std::int64_t nanoseconds);
// The nanoseconds since 1970 at which a record was written.
[[nodiscard]] std::int64_t time_of(const Json& record);

}  // namespace licol::journal
