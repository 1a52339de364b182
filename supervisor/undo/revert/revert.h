// Takes a run's changes out of one path, and leaves in what others have changed there.
#pragma once

#include "supervisor/undo/store/versions.h"

namespace licol::undo {

using Merge = std::optional<std::string> (*)(std::string_view base, std::string_view ours,
                                             std::string_view theirs);

struct Reverted {
  // With `Contents::unchanged`, the contents are `text`, or else stay what they are.
  Snapshot wanted;
  std::optional<std::string> text;
  const Snapshot* whole = nullptr;  // The run's own snapshot, if `wanted` is just that.
  bool is_conflict = false;         // Then `wanted` is what --force gives.
  bool had_other_writer = false;
};

[[nodiscard]] Reverted revert(std::string_view path, const Change& change, const Snapshot& now,
                              Versions& versions, Merge merge);

[[nodiscard]] bool is_as_left(const Snapshot& now, const Snapshot& left);
// Compares the contents, also where the snapshot has no digest.
[[nodiscard]] bool is_as_before(const Snapshot& now, const Snapshot& before, const Store& store);

enum class CopyState : std::uint8_t {
  sound,
  lost,       // It was never kept, or has given way to newer ones.
  rewritten,  // The store has the file itself, and someone has written it under another name.
};

// Fails if the copy is missing or damaged.
Result<CopyState> check_copy(std::string_view path, const Snapshot& before, const Store& store);

}  // namespace licol::undo
