// The files that keep snapshots. docs/formats.md has the format.
#pragma once

#include <functional>

#include "supervisor/undo/store/snapshot.h"

namespace licol::undo {

constexpr std::string_view kSnapshotsHeader = "licol-undo 2\n";

// The values are stored.
enum class RecordKind : char {
  before = 'b',
  after = 'a',
  again =
      'g',    // In a log: the run is about to change the path again, so the last `after` may be out of date.
  end = 'e',  // Of a finished part. Its digest is of all the records before it.
};

struct SnapshotRecord {
  RecordKind kind = RecordKind::before;  // Version 1 has only this one.
  std::string path;
  Snapshot snapshot;
};

[[nodiscard]] std::string encode(RecordKind kind, std::string_view path, const Snapshot& snapshot);

// Each record's digest goes into the next one's.
[[nodiscard]] Digest chain(const Digest& earlier, std::string_view record);
[[nodiscard]] Digest digest_of(std::string_view bytes);
Result<Digest> digest_of(const Fd& file);

struct Reading {
  int version = 0;          // 0 if not even the header is whole.
  bool is_whole = false;    // No bytes follow the last record.
  bool is_checked = false;  // That record is an `end`, and its digest is right.
};

// Visits each record but the `end`, in memory that does not grow with the file. A last record that is cut
// short is dropped: the change that it announced never happened.
Result<Reading> read_records(const Fd& file, const std::function<void(SnapshotRecord)>& visit);

}  // namespace licol::undo
