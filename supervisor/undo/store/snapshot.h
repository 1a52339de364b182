// What a path was at one moment, and what a run made of it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/os/copy.h"
#include "sandbox/os/status.h"

namespace licol::undo {

// Where the contents of a regular file are. The values are stored.
enum class Contents : std::uint8_t {
  saved = 0,      // Before a change: in the store, under the snapshot's number. After one: not kept.
  unchanged = 1,  // Still at its path: only attributes changed.
  moved = 2,      // Only at the path in `target`.
  lost = 3,
  unknown = 4,  // After a change: someone else wrote the file too, so the run's own version is not known.
  written = 5,  // After a change: in the store's file of written contents, at the offset in `number`.
};

// XXH3-128.
struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  [[nodiscard]] bool is_known() const { return high != 0 || low != 0; }
  bool operator==(const Digest&) const = default;
};

// What few snapshots have. It is kept apart, since an undo holds hundreds of thousands.
struct Details {
  std::string target;  // A link's.
  Xattrs xattrs;
  // For one of git's refs, its value, loose or packed. For the index, the commit that was checked out.
  std::optional<std::string> ref;
};

struct Snapshot {
  Status status;
  std::uint64_t number = 0;  // Shared by the names of one file.
  Digest digest;             // Of a regular file's contents.
  Contents contents = Contents::saved;
  // If git ignored the path when the run began: the length of its outermost ignored folder, or else its own.
  std::uint16_t ignored_length = 0;
  std::shared_ptr<const Details> shared_details;

  [[nodiscard]] bool is_file() const { return status.type() == S_IFREG; }
  [[nodiscard]] bool is_folder() const { return status.type() == S_IFDIR; }
  [[nodiscard]] const Details& details() const;
  void set_details(Details details);
  void set_target(std::string target);
  void set_xattrs(Xattrs xattrs);
  void set_ref(std::optional<std::string> ref);
};

// Someone else changed the path between two of the run's changes.
struct Gap {
  Snapshot left;   // By the run.
  Snapshot found;  // By its next change.
};

// What the run did to a path while nobody else touched it.
struct Segment {
  const Snapshot* before;
  const Snapshot* after;
};

struct Change {
  Snapshot before;
  Snapshot after;
  std::vector<Gap> gaps;

  // In their order.
  [[nodiscard]] std::vector<Segment> segments() const;
};

// By path. One in the workspace is relative, and the workspace's own is empty. Any other is absolute.
using Changes = std::map<std::string, Change, std::less<>>;

// Leaves only those outside the workspace.
Changes take_workspace_changes(Changes& changes);

// Whether nothing has replaced or written the file, as far as its status tells.
[[nodiscard]] bool is_untouched(const Status& then, const Status& now);
// Type, mode, extended attributes and a link's target.
[[nodiscard]] bool same_but_for_contents(const Snapshot& one, const Snapshot& other);
// Also the digests, or without both of them the times.
[[nodiscard]] bool same(const Snapshot& one, const Snapshot& other);

[[nodiscard]] bool is_no_change(const Snapshot& before, const Snapshot& after);
[[nodiscard]] bool is_undoable(const Change& change);

// "created", "modified" or "deleted". Empty for a folder that stayed one, came or went.
[[nodiscard]] std::string_view kind_of(const Change& change);

}  // namespace licol::undo
